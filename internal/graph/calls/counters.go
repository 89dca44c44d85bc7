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
	Failures
	Latency   Latency
	Endpoints Endpoints
	Pulse     Pulse
	// Examples and FailedExamples hold the least ids, sorted.
	Examples, FailedExamples []TraceID
	Active                   Active
	// Seen is set for the side Present.
	Seen Seen
	// weighed counts the requests whose sampling weight is known, and weight sums those weights in thousandths.
	weighed, weight uint64
}

// Failures says more of the errors.
type Failures struct {
	// Refused counts those that found no connection or lost it, and TimedOut those that were given up. The rest were
	// answered with a status that says so.
	Refused, TimedOut uint64
	// Fatal and Survived count the failed calls, retries aside, by whether the request that made them failed too.
	// Only traces show that.
	Fatal, Survived uint64
}

// The measures that Stats has counters for. The values are stored.
const (
	Requests Measure = iota
	Errors
	Connections
	Refused
	TimedOut
	Fatal
	Survived
)

// counters points at the counters of an edge in one of its three forms, in the order of their measures. Outside this
// file, all that merges, retracts or stores them goes through these lists.
type counters [7]*uint64

func (s *Stats) counters() counters {
	return [...]*uint64{&s.Requests, &s.Errors, &s.Connections, &s.Refused, &s.TimedOut, &s.Fatal, &s.Survived}
}

func storedCounters(call *messages.Call) counters {
	return [...]*uint64{
		&call.Requests, &call.Errors, &call.Connections, &call.Refused, &call.TimedOut, &call.Fatal, &call.Survived,
	}
}

func shownCounters(shown *servicemap.Calls) counters {
	return [...]*uint64{
		&shown.Requests, &shown.Errors, &shown.Connections, &shown.Refused, &shown.TimedOut, &shown.Fatal, &shown.Survived,
	}
}

func (c counters) add(other counters) {
	for i := range c {
		*c[i] = saturate.Add(*c[i], *other[i])
	}
}

func (c counters) addPulse(pulse Pulse) {
	for _, beat := range pulse.All() {
		for measure, n := range beat.All() {
			if int(measure) >= len(c) {
				break
			}
			*c[measure] = saturate.Add(*c[measure], n)
		}
	}
}

// CountsEach is how many numbers AppendCounts adds, and one more for each pause.
const CountsEach = 11

// AppendCounts adds those of a call to a list.
func AppendCounts(counts []uint64, call *messages.Call) []uint64 {
	active := uint64(call.ActiveFrom)<<32 | uint64(call.ActiveTo)
	pauses := uint64(len(call.Pauses) / 2)
	counts = append(counts, call.Requests, call.Errors, call.Connections, call.Weighed, call.Weight, active, pauses)
	counts = append(counts, call.Refused, call.TimedOut, call.Fatal, call.Survived)
	for i := range pauses {
		counts = append(counts, uint64(call.Pauses[2*i])<<32|uint64(call.Pauses[2*i+1]))
	}
	return counts
}

// AddCounts merges the first call of such a list, and returns the rest. It is the inner loop of a query, where going
// through the pointers would take four times as long.
func (s *Stats) AddCounts(counts []uint64) []uint64 {
	s.Counts.Add(Counts{counts[0], counts[1]})
	s.Connections = saturate.Add(s.Connections, counts[2])
	s.weighed = saturate.Add(s.weighed, counts[3])
	s.weight = saturate.Add(s.weight, counts[4])
	s.Refused = saturate.Add(s.Refused, counts[7])
	s.TimedOut = saturate.Add(s.TimedOut, counts[8])
	s.Fatal = saturate.Add(s.Fatal, counts[9])
	s.Survived = saturate.Add(s.Survived, counts[10])
	active := Active{Range: topology.Range{From: topology.Window(counts[5] >> 32), To: topology.Window(counts[5])}}
	end := CountsEach + counts[6]
	for _, pause := range counts[CountsEach:end] {
		active.pauses = append(active.pauses, uint32(pause>>32), uint32(pause))
	}
	s.Active.merge(active)
	return counts[end:]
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
