//go:build linux

package faults_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	topic      = "flows"
	partitions = 6
)

// region is one Kafka cluster. Nothing is produced while it restarts, so each message is in it exactly once.
type region struct {
	sync.Mutex
	broker   *testenv.Kafka
	producer *kgo.Client
}

func newRegion(t testing.TB, name string) *region {
	r := &region{broker: testenv.StartKafka(t, kfake.ClusterID(name), kfake.SeedTopics(partitions, topic))}
	r.connect()
	return r
}

func (r *region) connect() {
	r.producer = r.broker.Client(kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
}

func (r *region) restart(meanwhile func()) {
	r.Lock()
	defer r.Unlock()
	r.producer.Close()
	r.broker.Stop()
	meanwhile()
	r.broker.Start()
	r.connect()
}

// produce sends a message to one of all the regions' partitions.
func (c *cluster) produce(place int, message []byte) {
	r := c.regions[place%len(c.regions)]
	r.Lock()
	defer r.Unlock()
	record := &kgo.Record{Topic: topic, Partition: int32(place / len(c.regions) % partitions), Value: message}
	err := r.producer.ProduceSync(c.t.Context(), record).FirstErr()
	if c.t.Context().Err() == nil {
		assert.NoError(c.t, err)
	}
}

// probe is the caller of a stream of one-packet records. They bear the present time, because a backfill may be left waiting.
type probe string

const (
	kafkaProbes probe = "192.168.0.1"
	httpProbes  probe = "192.168.0.2"
	// present is the query for the map in which probes show.
	present = "from=-1000h"
)

func (p probe) record(at time.Time) []byte {
	return fmt.Appendf(nil, "2 123456789010 eni-%s %[1]s 192.168.0.3 50000 443 6 1 100 %d %[2]d ACCEPT OK\n", p, at.Unix())
}

func (p probe) count(m *servicemap.Map) uint64 {
	for _, edge := range m.Edges {
		if edge.Source == string(p) {
			return edge.Network.Packets
		}
	}
	return 0
}

// slot is three past hours, of which a chapter has the first to itself.
type slot int

// firstSlot is a midnight in UTC that a server still keeps, with room for 2,000 slots before the present.
var firstSlot = time.Now().AddDate(0, 0, -300).Truncate(24 * time.Hour)

func (s slot) start() time.Time { return firstSlot.Add(3 * time.Hour * time.Duration(s)) }

func (s slot) query() string { return between(s.start(), s.start().Add(time.Hour)) }

func between(from, to time.Time) string { return fmt.Sprintf("from=%d&to=%d", from.Unix(), to.Unix()) }

// chapter is the traffic that one fault falls into.
type chapter struct {
	slot
	truth    *simulator.Truth
	messages [][]byte
}

func (c *cluster) fleet(s slot, connections int) *simulator.Fleet {
	mix := simulator.Everything()
	mix.WideJoin = false
	mix.HandedOver = 0 // every chapter must fit the one inventory
	fleet, err := simulator.Generate(simulator.Config{
		Seed: c.seed, Services: 60, AddressesPerService: 3, Edges: 150, Connections: connections, Zipf: 1,
		Start: s.start().Add(10 * time.Minute), Duration: 10 * time.Minute, Mix: mix,
	})
	require.NoError(c.t, err)
	return fleet
}

func (c *cluster) inventory() string {
	return harness.File(c.t, "inventory.csv", harness.Bytes(c.t, c.fleet(0, 0).WriteInventory))
}

func (c *cluster) nextChapter(connections, messages int) *chapter {
	s := slot(len(c.chapters))
	fleet := c.fleet(s, connections)
	log := harness.Bytes(c.t, func(w io.Writer) error { return fleet.Write(w, simulator.AWS) })
	lines := slices.Collect(bytes.Lines(log))[1:] // without the header
	ch := &chapter{slot: s, truth: fleet.Truth()}
	for some := range slices.Chunk(lines, len(lines)/messages+1) {
		ch.messages = append(ch.messages, bytes.Join(some, nil))
	}
	c.chapters = append(c.chapters, ch)
	return ch
}

// trickle produces a chapter in the background. What it returns produces the rest at once.
func (c *cluster) trickle(ch *chapter, pause time.Duration) (finish func()) {
	hurry := make(chan struct{})
	var producer sync.WaitGroup
	producer.Go(func() {
		for place, message := range ch.messages {
			c.produce(place, message)
			select {
			case <-hurry:
			case <-time.After(pause):
			}
		}
	})
	return sync.OnceFunc(func() {
		close(hurry)
		producer.Wait()
	})
}
