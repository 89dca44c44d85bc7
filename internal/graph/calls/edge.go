package calls

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Side says who counted the calls. The values are stored.
type Side uint8

// The sides.
const (
	// AtCallee is the callee's count. It also serves where each call is known once, as with paired spans.
	AtCallee Side = iota
	// AtCaller is the caller's count of calls that the callee may have counted too.
	AtCaller
	// Undelivered is the caller's count of calls that never reached the callee.
	Undelivered
	// InDoubt is no count of calls, but how far the other sides' may be off because the input cannot decide.
	InDoubt
	// CallerInDoubt is the same for a caller's metrics. Only one end's calls count, so the two doubts do not add up.
	CallerInDoubt
	// Present is no call, but a service's own telemetry. Both ends are the service, and the protocol is its Resource.
	Present
	// Bound is no call, but a Binding. It is in a lane's totals, and in no sheet.
	Bound
	// Served is no call, but the requests that a service handled, whoever made them. Both ends are the service.
	Served
)

// IsDoubt reports whether the side holds no count of calls.
func (s Side) IsDoubt() bool { return s == InDoubt || s == CallerInDoubt }

// IsRemark reports whether the side says something of a service or a name, and nothing of calls.
func (s Side) IsRemark() bool { return s >= Present }

// Replicated ends a Reporter whose calls were counted once across the replicas of a Prometheus. Format 1 counted each
// replica apart, and put its name after this.
const Replicated = "@"

// Key tells the edges of a layer apart.
type Key struct {
	// Caller and Callee are a kind and a name as the input gives it, made by Node.
	Caller, Callee topology.Endpoint
	// Via is the stored name of a gateway that the calls passed.
	Via      string
	Protocol string
	// Reporter names the instrumentation, such as "istio". Two of them may see the same calls, so they are never added.
	Reporter string
	Side     Side
	Async    bool
	// Inferred is set where the callee is only named by the caller, such as a database.
	Inferred bool
	// Presumed is set, by a query, where an inferred callee is the service that answered other calls to the same socket.
	Presumed bool
	// GapFrom is set, in a doubt, for calls that were made at some time since that window.
	GapFrom topology.Window
}

// Settled reports whether a range that starts at a window has no doubt of these calls, since it holds their whole gap.
func (k *Key) Settled(from topology.Window) bool { return k.GapFrom != 0 && k.GapFrom >= from }

// Straddles reports whether the gap of these calls had begun a whole window before a time.
func (k *Key) Straddles(at topology.Window) bool { return k.GapFrom != 0 && k.GapFrom+1 < at }

// Link is the two ends, as the network layer gives them.
func (k *Key) Link() *topology.Link { return &topology.Link{Caller: k.Caller, Callee: k.Callee} }

// Counts is a number of requests, and how many of them failed.
type Counts struct{ Requests, Errors uint64 }

// Add adds other counts.
func (c *Counts) Add(other Counts) {
	c.Requests = saturate.Add(c.Requests, other.Requests)
	c.Errors = saturate.Add(c.Errors, other.Errors)
}

// Succeeded counts the requests that did not fail.
func (c Counts) Succeeded() uint64 { return less(c.Requests, c.Errors) }

// TraceID is a trace's id.
type TraceID = [16]byte

// MaxExamples is how many trace ids an edge keeps of calls that succeeded, and again of calls that failed.
const MaxExamples = 3

// Add counts requests to an endpoint, which may be empty.
func (s *Stats) Add(endpoint string, counts Counts) {
	s.Counts.Add(counts)
	if endpoint != "" {
		s.Endpoints.add(Endpoint{Name: endpoint, Counts: counts})
	}
}

// AddPulse adds to the slots, and to the counters what the slots hold of them.
func (s *Stats) AddPulse(pulse Pulse) {
	s.Pulse = s.Pulse.Plus(pulse)
	s.counters().addPulse(pulse)
}

// AddEndpointPulse does so for an endpoint alone.
func (s *Stats) AddEndpointPulse(name string, pulse Pulse) {
	var sum Stats
	sum.AddPulse(pulse)
	s.Endpoints.add(Endpoint{name, sum.Counts, pulse})
}

// maxWeight is beyond any real rate of sampling.
const maxWeight = 1e9

// Weigh says that one request, which Add counts, stands for this many because of sampling.
func (s *Stats) Weigh(weight float64) {
	if weight >= 1 {
		s.weighed++
		s.weight = saturate.Add(s.weight, uint64(math.Round(min(weight, maxWeight)*1000)))
	}
}

// Estimated is the number of requests before sampling. It is known if any request was weighed; the others count as one.
func (s *Stats) Estimated() (requests uint64, known bool) {
	return saturate.Add(s.Requests-s.weighed, saturate.Add(s.weight, 500)/1000), s.weighed > 0
}

// Example offers the id of a trace that holds such a call.
func (s *Stats) Example(id TraceID, failed bool) {
	if failed {
		s.FailedExamples = keepLeast(s.FailedExamples, id)
	} else {
		s.Examples = keepLeast(s.Examples, id)
	}
}

func keepLeast(ids []TraceID, id TraceID) []TraceID {
	i := len(ids)
	for i > 0 && bytes.Compare(ids[i-1][:], id[:]) > 0 {
		i--
	}
	if i == MaxExamples || i > 0 && ids[i-1] == id {
		return ids
	}
	return slices.Insert(ids[:min(len(ids), MaxExamples-1)], i, id)
}

// Merge adds other calls.
func (s *Stats) Merge(other *Stats) {
	s.counters().add(other.counters())
	s.weighed = saturate.Add(s.weighed, other.weighed)
	s.weight = saturate.Add(s.weight, other.weight)
	s.Active.merge(other.Active)
	s.Seen = s.Seen.With(other.Seen)
	s.Latency.merge(other.Latency.first, other.Latency.bins)
	for _, endpoint := range other.Endpoints {
		s.Endpoints.add(endpoint)
	}
	s.Pulse = s.Pulse.Plus(other.Pulse)
	for _, id := range other.Examples {
		s.Example(id, false)
	}
	for _, id := range other.FailedExamples {
		s.Example(id, true)
	}
}

// Table holds edges.
type Table map[Key]*Stats

// At returns the edge's stats, adding it if it is new.
func (t Table) At(key Key) *Stats {
	stats := t[key]
	if stats == nil {
		stats = &Stats{}
		t[key] = stats
	}
	return stats
}

// Keys lists the edges in order of caller, callee, and reporter.
func (t Table) Keys() []Key {
	keys := make([]Key, 0, len(t))
	for key := range t {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b Key) int {
		// The ends have no place, so the name is all but the kind.
		if a.Caller[1:] != b.Caller[1:] {
			return cmp.Compare(a.Caller[1:], b.Caller[1:])
		}
		if a.Callee[1:] != b.Callee[1:] {
			return cmp.Compare(a.Callee[1:], b.Callee[1:])
		}
		return cmp.Or(
			cmp.Compare(a.Reporter, b.Reporter), cmp.Compare(a.Protocol, b.Protocol),
			cmp.Compare(a.traits(), b.traits()), cmp.Compare(a.GapFrom, b.GapFrom), cmp.Compare(a.Via, b.Via))
	})
	return keys
}

func (k *Key) traits() int {
	traits := int(k.Caller.Kind())<<16 | int(k.Callee.Kind())<<8 | int(k.Side)<<3
	if k.Presumed {
		traits |= 4
	}
	if k.Async {
		traits |= 2
	}
	if k.Inferred {
		traits |= 1
	}
	return traits
}
