package traces

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/svcmap/svcmap/internal/base/prefetch"
)

// A key is the upper half of a trace's hash, and below it the number of a span or of a block.
func keyOf(trace TraceID, number int) uint64 { return trace.Hash()>>32<<32 | uint64(number) }

func hashOf(key uint64) uint32 { return uint32(key >> 32) }

// sortedKeys orders the spans from an index on by the hash of their trace.
func (s *Set) sortedKeys(from int) []uint64 {
	keys := make([]uint64, len(s.Spans)-from)
	for i := range keys {
		keys[i] = keyOf(s.Spans[from+i].Trace, from+i)
	}
	const digit, fewKeys = 8, 256
	if len(keys) < fewKeys {
		slices.Sort(keys)
		return keys
	}
	// A radix sort takes a quarter of the time here.
	spare := make([]uint64, len(keys))
	for shift := 32; shift < 64; shift += digit {
		var places [1 << digit]int
		for _, key := range keys {
			places[uint8(key>>shift)]++
		}
		for value, next := 0, 0; value < len(places); value++ {
			places[value], next = next, next+places[value]
		}
		for _, key := range keys {
			spare[places[uint8(key>>shift)]] = key
			places[uint8(key>>shift)]++
		}
		keys, spare = spare, keys
	}
	return keys
}

// spanLead is how many spans ahead they are fetched.
const spanLead = 16

// gather appends the spans of the leading keys that have this hash, and returns the other keys.
func (s *Set) gather(spans []Span, keys []uint64, hash uint32) ([]Span, []uint64) {
	for len(keys) > 0 && hashOf(keys[0]) == hash {
		// The keys are in the order of hashes, so each trace is far from the last in memory.
		if len(keys) > spanLead {
			ahead := &s.Spans[uint32(keys[spanLead])]
			prefetch.Both(&ahead.Trace, &ahead.Instance)
		}
		spans = append(spans, s.Spans[uint32(keys[0])])
		keys = keys[1:]
	}
	return spans, keys
}

func (s *Set) order(a, b *Span) int {
	if a.Trace != b.Trace {
		return cmp.Or(cmp.Compare(a.Trace.High, b.Trace.High), cmp.Compare(a.Trace.Low, b.Trace.Low))
	}
	return s.compare(a, b)
}

func (s *Set) same(a, b *Span) bool { return a.ID == b.ID && s.order(a, b) == 0 && near(a, b) }

// distinct sorts the spans, and joins the reports of each.
func (s *Set) distinct(spans []Span) []Span {
	if sortByID(spans) {
		return spans
	}
	slices.SortFunc(spans, func(a, b Span) int {
		if a.ID != b.ID && a.Trace == b.Trace { // as nearly all are
			return cmp.Compare(a.ID, b.ID)
		}
		if order := s.order(&a, &b); order != 0 {
			return order
		}
		return cmp.Compare(a.Start, b.Start)
	})
	kept := 0
	for i := range spans {
		if kept > 0 && s.same(&spans[kept-1], &spans[i]) {
			spans[kept-1] = s.join(spans[kept-1], spans[i])
		} else {
			spans[kept] = spans[i]
			kept++
		}
	}
	return spans[:kept]
}

// sortByID sorts a few spans of one trace whose ids all differ, as most are, and reports whether they were such. It counts
// each one's place, since comparisons of random ids defeat the prediction of branches.
func sortByID(spans []Span) bool {
	const few = 16
	if len(spans) > few {
		return false
	}
	var places [few]uint8
	var taken uint32
	for i := range spans {
		if spans[i].Trace != spans[0].Trace {
			return false
		}
		var place uint64
		for j := range spans {
			_, lower := bits.Sub64(spans[j].ID, spans[i].ID, 0)
			place += lower
		}
		places[i] = uint8(place)
		taken |= 1 << place
	}
	if bits.OnesCount32(taken) < len(spans) {
		return false
	}
	var unsorted [few]Span
	copy(unsorted[:], spans)
	for i := range spans {
		spans[places[i]] = unsorted[i]
	}
	return true
}

// byTrace parts the traces whose hashes collide.
func byTrace(spans []Span) iter.Seq[[]Span] {
	return func(yield func([]Span) bool) {
		for len(spans) > 0 {
			end := 1
			for end < len(spans) && spans[end].Trace == spans[0].Trace {
				end++
			}
			if !yield(spans[:end]) {
				return
			}
			spans = spans[end:]
		}
	}
}

// Paired is one trace, with each span's parent.
type Paired struct{ pairer *pairer }

// Spans returns the trace's distinct spans.
func (t Paired) Spans() []Span { return t.pairer.spans }

// Parent returns the index of a span's parent, or -1.
func (t Paired) Parent(i int) int { return int(t.pairer.parents[i]) }

// Passive reports whether a span is a proxy's, of a call that other spans tell of.
func (t Paired) Passive(i int) bool { return t.pairer.notes[i]&passive != 0 }

// Observe reports the trace's calls.
func (t Paired) Observe(observer Observer) { t.pairer.observe(observer) }

// Traces yields each trace of the set, which lasts until the next.
func (s *Set) Traces() iter.Seq[Paired] {
	return func(yield func(Paired) bool) {
		var p pairer
		var spans []Span
		for keys := s.sortedKeys(0); len(keys) > 0; {
			spans, keys = s.gather(spans[:0], keys, hashOf(keys[0]))
			for trace := range byTrace(s.distinct(spans)) {
				p.relate(&s.Shapes, trace)
				if !yield(Paired{&p}) {
					return
				}
			}
		}
	}
}
