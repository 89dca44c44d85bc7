// Package deliver holds records until a server or Kafka has taken them.
package deliver

import (
	"crypto/rand"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// A batch ends at so many records, or once it has so many bytes. That keeps it under the megabyte that a Kafka broker takes.
const recordsInBatch, bytesInBatch = 1000, 768 << 10

// MaxName is the longest name of an observer or network.
const MaxName = 253

// Batch is a native FlowBatch. Its key stays the same over attempts, so that it counts once.
type Batch struct {
	Key  string
	Body []byte
	// records counts those that are traffic, by window.
	records map[topology.Window]uint64
}

// Spool is a queue of bounded size. When it is full the oldest batches go, and reports of their loss take their place.
// It is safe for concurrent use.
type Spool struct {
	limit int
	// filled wakes the sender.
	filled chan struct{}

	mutex   sync.Mutex
	batches []Batch
	lost    map[topology.Window]uint64
	stats   Stats
}

// Stats counts records, and the bytes of those that are queued.
type Stats struct{ Sent, Dropped, Refused, Waiting, Bytes uint64 }

// NewSpool holds up to limit bytes, besides the batch being sent.
func NewSpool(limit int) *Spool {
	return &Spool{limit: limit, filled: make(chan struct{}, 1), lost: map[topology.Window]uint64{}}
}

// Add queues records, and returns how many old ones had to go.
func (s *Spool) Add(records []*messages.Flow) (dropped uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(records) > 0 {
		end := 0
		for bytes := 0; end < min(len(records), recordsInBatch) && bytes < bytesInBatch; end++ {
			bytes += proto.Size(records[end])
		}
		batch := newBatch(records[:end])
		records = records[end:]
		s.batches = append(s.batches, batch)
		s.stats.Bytes += uint64(len(batch.Body))
		s.stats.Waiting += batch.size()
		for s.stats.Bytes > uint64(s.limit) {
			dropped += s.lose(s.shift())
		}
	}
	s.stats.Dropped += dropped
	s.wake()
	return dropped
}

// Lost notes that packets went uncounted at some time between two others.
func (s *Spool) Lost(from, to time.Time, packets uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lost[topology.WindowAt(to.Unix())] += packets
	if first := topology.WindowAt(from.Unix()); s.lost[first] == 0 {
		s.lost[first] = 1
	}
	s.wake()
}

// Stats returns the counts so far.
func (s *Spool) Stats() Stats {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.stats
}

// take returns the next batch to send, which must then be given to settle.
func (s *Spool) take() (Batch, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var reports []*messages.Flow
	for window, count := range s.lost {
		if len(reports) < recordsInBatch {
			reports = append(reports, &messages.Flow{Time: uint64(window.Start().Unix()), Lost: count})
			delete(s.lost, window)
		}
	}
	switch {
	case len(reports) > 0:
		return newBatch(reports), true
	case len(s.batches) > 0:
		return s.shift(), true
	}
	return Batch{}, false
}

func (s *Spool) settle(batch Batch, taken bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if taken {
		s.stats.Sent += batch.size()
		s.stats.Waiting -= batch.size()
	} else {
		s.stats.Refused += s.lose(batch)
	}
}

func (s *Spool) shift() Batch {
	batch := s.batches[0]
	s.batches[0], s.batches = Batch{}, s.batches[1:]
	s.stats.Bytes -= uint64(len(batch.Body))
	return batch
}

func (s *Spool) lose(batch Batch) uint64 {
	for window, count := range batch.records {
		s.lost[window] += count
	}
	s.stats.Waiting -= batch.size()
	return batch.size()
}

func (s *Spool) wake() {
	select {
	case s.filled <- struct{}{}:
	default:
	}
}

func newBatch(records []*messages.Flow) Batch {
	batch := Batch{Key: "agent-" + rand.Text(), records: map[topology.Window]uint64{}}
	batch.Body, _ = proto.Marshal(&messages.FlowBatch{Flows: records}) // it fails only for names that are not UTF-8
	for _, record := range records {
		if record.Lost == 0 && record.Status == nil {
			batch.records[topology.WindowAt(int64(record.Time))]++
		}
	}
	return batch
}

func (b Batch) size() (records uint64) {
	for _, count := range b.records {
		records += count
	}
	return records
}
