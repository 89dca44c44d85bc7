package traces

import (
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// summarySpans is the most spans that a summary lists. It is kept for as long as the edges are, so it must be small.
const summarySpans = 1 << 16

// Summary is what remains of one shard's expired spans of a period: enough to tell most repeats from new spans.
type Summary struct {
	// Forgotten holds the windows of which nothing remains.
	Forgotten rollup.Runs

	spans []uint32
	// crowded holds the windows whose spans were too many to list, and services the ends of their edges.
	crowded  rollup.Runs
	services []uint32
}

// DecodeSummary reads the stored form.
func DecodeSummary(stored *messages.SpanSummary) *Summary {
	return &Summary{
		Forgotten: rollup.DecodeRuns(stored.Forgotten), spans: stored.Spans,
		crowded: rollup.DecodeRuns(stored.Crowded), services: stored.Services,
	}
}

// Encode returns the stored form.
func (s *Summary) Encode() *messages.SpanSummary {
	slices.Sort(s.spans)
	slices.Sort(s.services)
	s.spans = slices.Compact(s.spans)
	s.services = slices.Compact(s.services)
	return &messages.SpanSummary{
		Forgotten: s.Forgotten.Encode(), Spans: s.spans, Crowded: s.crowded.Encode(), Services: s.services,
	}
}

// HasRoom reports whether this many more spans can be listed.
func (s *Summary) HasRoom(spans uint64) bool { return uint64(len(s.spans))+spans <= summarySpans }

// AddBlock lists the spans of a stored block.
func (s *Summary) AddBlock(block []byte) error {
	var set Set
	if err := set.Decode(block, nil); err != nil {
		return err
	}
	for i := range set.Spans {
		s.spans = append(s.spans, set.fingerprint(&set.Spans[i]))
	}
	return nil
}

// AddCrowd notes, in place of the spans, which windows had any and which services were on their edges.
func (s *Summary) AddCrowd(windows map[topology.Window]*Totals) {
	for w, totals := range windows {
		if totals.Spans > 0 {
			s.crowded = s.crowded.With(topology.Range{From: w, To: w + 1})
		}
		for key := range totals.Calls {
			s.services = append(s.services, serviceHash(key.Caller), serviceHash(key.Callee))
		}
	}
}

func serviceHash(node topology.Endpoint) uint32 { return uint32(xxh3.HashString(node.Name())) }

// fingerprint is a hash of what compare tells spans apart by. It is stored, so it must never change.
func (s *Set) fingerprint(span *Span) uint32 {
	shape := s.Shapes.At(span.Shape)
	half := uint64(span.Instance)<<32 | uint64(shape.Flags&(Shared|Link))
	return uint32(xxh3.HashStringSeed(shape.Service, mix(mix(span.Trace.Hash()^span.ID)^half)))
}

func (s *Summary) lists(set *Set, span *Span) bool {
	_, found := slices.BinarySearch(s.spans, set.fingerprint(span))
	return found
}

// doubts reports whether a span that is not listed may have been counted all the same.
func (s *Summary) doubts(set *Set, span *Span) bool {
	w := windowOf(span)
	if !s.crowded.Has(w) {
		return s.Forgotten.Has(w)
	}
	_, known := slices.BinarySearch(s.services, serviceHash(set.Shapes.At(span.Shape).node()))
	return known || s.Forgotten.Has(w)
}

func windowOf(span *Span) topology.Window { return topology.WindowAt(span.Start / 1e6) }

// Periods lists those of the new spans.
func (m *Merge) Periods() []topology.Period {
	periods := map[topology.Period]bool{}
	previous := ^topology.Period(0)
	for i := range m.arrived {
		if period := windowOf(&m.set.Spans[i]).Period(); period != previous {
			periods[period] = true
			previous = period
		}
	}
	return slices.Sorted(maps.Keys(periods))
}

// Screen drops the new spans that were counted before they expired, and sets aside those that may have been.
// A period with no expired spans has a nil summary. Call it before Recall.
func (m *Merge) Screen(summaries map[topology.Period]*Summary) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(summaries)), func(s *Summary) bool { return s != nil }) {
		return
	}
	m.set.Spans = slices.DeleteFunc(m.set.Spans, func(span Span) bool {
		switch summary := summaries[windowOf(&span).Period()]; {
		case summary == nil:
			return false
		case summary.lists(&m.set, &span):
			return true
		case summary.doubts(&m.set, &span):
			m.doubtful = append(m.doubtful, span)
			return true
		}
		return false
	})
	m.sortArrived()
}

// countDoubtful adds what the spans that were set aside would have shown, as doubt about their edges' figures.
func (m *Merge) countDoubtful(changes Changes) {
	if len(m.doubtful) == 0 {
		return
	}
	shown := Changes{}
	tally := m.newTally(shown, false)
	tally.count(&pairer{}, m.set.distinct(m.doubtful))
	tally.finish()
	for w, change := range shown {
		totals := &changes.at(w).added
		totals.Uncertain += change.added.Spans
		for key, stats := range change.added.Calls {
			if !key.Side.IsRemark() {
				key.Side = calls.InDoubt
				totals.Calls.At(key).Requests += stats.Requests
			}
		}
	}
}
