package decide

import (
	"iter"
	"unsafe"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Shard holds the facts of some of a question's subjects, in the periods that are loaded.
type Shard struct {
	question Question
	// lanes is how many lanes share a window.
	lanes     int
	periods   map[topology.Period]*book
	summaries map[uint64]map[topology.Period]summary
}

// NewShard returns a shard with no facts.
func NewShard(question Question, lanes int) *Shard {
	return &Shard{
		question: question, lanes: lanes,
		periods: map[topology.Period]*book{}, summaries: map[uint64]map[topology.Period]summary{},
	}
}

// shardOf says which of a question's shards has a subject.
func shardOf(subject uint64, shards int) int { return int(subject >> 32 % uint64(shards)) }

// Reach lists the periods that must be loaded to learn facts of one: these bear on the answers of its neighbours,
// which also rest on theirs.
func Reach(p topology.Period) []topology.Period {
	var periods []topology.Period
	for near := max(p, 2) - 2; near <= p+2; near++ {
		periods = append(periods, near)
	}
	return periods
}

func (s *Shard) book(p topology.Period) *book {
	if s.periods[p] == nil {
		s.periods[p] = &book{subjects: map[uint64][]fact{}, recent: map[uint64][]fact{}}
	}
	return s.periods[p]
}

func (s *Shard) facts(p topology.Period, subject uint64) factList {
	if b := s.periods[p]; b != nil {
		return b.list(subject)
	}
	return factList{}
}

// Load replays a period's log, in which each fact replaces the earlier ones with its key.
func (s *Shard) Load(p topology.Period, log [][]byte) error {
	var all arrivals
	for _, packed := range log {
		if err := unpack(packed, all.add); err != nil {
			return err
		}
	}
	s.Forget(p)
	b := s.book(p)
	for subject, facts := range all.bySubject(func(known, later *fact) { *known = *later }) {
		b.insert(subject, facts)
	}
	return nil
}

// Forget drops a period.
func (s *Shard) Forget(p topology.Period) {
	delete(s.periods, p)
	s.dropSummaries(p)
}

// Packed yields all facts of a period, as a log in pieces of about a megabyte.
func (s *Shard) Packed(p topology.Period) iter.Seq[[]byte] {
	const pieceBytes = 1 << 20
	return func(yield func([]byte) bool) {
		var piece []byte
		b := s.book(p)
		for subject := range b.subjects {
			for f := range b.list(subject).all {
				piece = appendFact(piece, subject, f)
				if len(piece) < pieceBytes {
					continue
				}
				if !yield(piece) {
					return
				}
				piece = nil
			}
		}
		if len(piece) > 0 {
			yield(piece)
		}
	}
}

// PackedBytes is about the size of Packed.
func (s *Shard) PackedBytes(p topology.Period) int {
	b := s.book(p)
	return b.facts*factBytes + b.textBytes
}

// Weight estimates the bytes held.
func (s *Shard) Weight() (bytes int) {
	const subjectBytes = 52 // in a map, with its spare room
	for _, b := range s.periods {
		bytes += len(b.subjects)*subjectBytes + b.room*int(unsafe.Sizeof(fact{})) + b.textBytes
	}
	for _, byPeriod := range s.summaries {
		for _, kept := range byPeriod {
			bytes += kept.bytes()
		}
	}
	return bytes
}
