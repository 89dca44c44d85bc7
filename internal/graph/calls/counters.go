package calls

import (
	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// Stats is what is known of some calls. Whatever the order of additions and merges, the result is the same.
type Stats struct {
	Counts
	// Connections counts those of a protocol whose requests cannot be told apart.
	Connections uint64
	Latency     Latency
	Endpoints   Endpoints
	// Examples and FailedExamples hold the least ids, sorted.
	Examples, FailedExamples []TraceID
	// Active reaches from the first window with calls to the last. It is empty where that is not known.
	Active topology.Span
	// weighed counts the requests whose sampling weight is known, and weight sums those weights in thousandths.
	weighed, weight uint64
}

// counters points at the counters of an edge in one of its three forms, always in the same order. Outside this file,
// all that merges, retracts or stores them goes through these lists.
type counters [3]*uint64

func (s *Stats) counters() counters {
	return [...]*uint64{&s.Requests, &s.Errors, &s.Connections}
}

func storedCounters(call *messages.Call) counters {
	return [...]*uint64{&call.Requests, &call.Errors, &call.Connections}
}

func shownCounters(shown *servicemap.Calls) counters {
	return [...]*uint64{&shown.Requests, &shown.Errors, &shown.Connections}
}

func (c counters) add(other counters) {
	for i := range c {
		*c[i] = saturate.Add(*c[i], *other[i])
	}
}

// CountsEach is how many numbers AppendCounts adds.
const CountsEach = 6

// AppendCounts adds those of a call to a list.
func AppendCounts(counts []uint64, call *messages.Call) []uint64 {
	active := uint64(call.ActiveFrom)<<32 | uint64(call.ActiveTo)
	return append(counts, call.Requests, call.Errors, call.Connections, call.Weighed, call.Weight, active)
}

// AddCounts merges the first call of such a list. It is the inner loop of a query, where going through the
// pointers would take four times as long.
func (s *Stats) AddCounts(counts []uint64) {
	s.Counts.Add(Counts{counts[0], counts[1]})
	s.Connections = saturate.Add(s.Connections, counts[2])
	s.weighed = saturate.Add(s.weighed, counts[3])
	s.weight = saturate.Add(s.weight, counts[4])
	s.Active = s.Active.Union(topology.Span{From: topology.Window(counts[5] >> 32), To: topology.Window(counts[5])})
}

// ShowCounts returns the edge's counters as users see them.
func (e *Edge) ShowCounts() *servicemap.Calls {
	shown := &servicemap.Calls{UncertainRequests: e.Uncertain}
	shownCounters(shown).add(e.counters())
	if estimated, known := e.Estimated(); known {
		shown.EstimatedRequests = &estimated
	}
	return shown
}
