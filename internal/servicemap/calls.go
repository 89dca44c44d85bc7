package servicemap

import (
	"cmp"
	"slices"
	"strings"
)

// Calls is what the IPC or the trace layer saw of an edge.
type Calls struct {
	Requests uint64 `json:"requests"`
	Errors   uint64 `json:"errors"`
	// Refused counts the errors that found no connection or lost it, and TimedOut those that were given up.
	// The other errors were answered with a status that says so.
	Refused  uint64 `json:"refused,omitempty"`
	TimedOut uint64 `json:"timed_out,omitempty"`
	// Fatal and Survived count the traced calls that failed for good, by whether the request that made them failed too.
	Fatal    uint64 `json:"fatal,omitempty"`
	Survived uint64 `json:"survived,omitempty"`
	// EstimatedRequests is weighted for sampling, where that is known.
	EstimatedRequests *uint64 `json:"estimated_requests,omitempty"`
	// UncertainRequests is how far Requests may be off, either way, where the input cannot decide.
	UncertainRequests uint64 `json:"uncertain_requests,omitempty"`
	// Connections counts those of a protocol whose requests are not told apart.
	Connections uint64   `json:"connections,omitempty"`
	Latency     *Latency `json:"latency_ms,omitempty"`
	Protocols   []string `json:"protocols,omitzero"`
	// Endpoints is sorted by requests. An edge names a limited number, so they may not add up to its own.
	Endpoints []Endpoint `json:"endpoints,omitzero"`
	// Async is set when the caller waits for none of the calls.
	Async bool `json:"async,omitempty"`
	// CalleeInferred is set when the callee reported nothing, and is known by the caller's name for it.
	CalleeInferred bool     `json:"callee_inferred,omitempty"`
	ExampleTraces  []string `json:"example_traces,omitempty"`
	FailedTraces   []string `json:"failed_traces,omitempty"`
}

// FailureCounter is a counter of the requests that went wrong in some way.
type FailureCounter struct {
	Name string
	Of   func(*Calls) uint64
	// Kinds, if set, tells them apart in words.
	Kinds func(c *Calls, spell func(uint64) string) string
}

// FailureCounters lists those of Calls. Tables show each with its share of the requests, and a diff names each whose
// share has become unhealthy or ceased to be.
var FailureCounters = []FailureCounter{
	{"errors", func(c *Calls) uint64 { return c.Errors }, (*Calls).ErrorKinds},
}

// Estimate is the number of requests before sampling where that is known, and else the number seen.
func (c *Calls) Estimate() uint64 { return *cmp.Or(c.EstimatedRequests, &c.Requests) }

// ErrorRate is the share of the requests that failed. It is zero for nil.
func (c *Calls) ErrorRate() float64 {
	if c == nil {
		return 0
	}
	return float64(c.Errors) / float64(max(c.Requests, c.Errors, 1))
}

// ErrorKinds is such as "3 refused, 1 by status". It is empty if all the errors were by status.
func (c *Calls) ErrorKinds(spell func(uint64) string) string {
	unanswered := c.Refused + c.TimedOut
	if unanswered == 0 {
		return ""
	}
	var kinds []string
	names := [...]string{"refused", "timed out", "by status"}
	for i, n := range [...]uint64{c.Refused, c.TimedOut, c.Errors - min(unanswered, c.Errors)} {
		if n > 0 {
			kinds = append(kinds, spell(n)+" "+names[i])
		}
	}
	return strings.Join(kinds, ", ")
}

// CallBlocks holds the block of each call layer, or nil where it saw nothing: that of metrics, and then that of traces.
type CallBlocks [2]*Calls

// Calls returns the blocks of the call layers. A nil edge has none.
func (e *Edge) Calls() CallBlocks {
	if e == nil {
		return CallBlocks{}
	}
	return CallBlocks{e.IPC, e.Trace}
}

// Calls returns the blocks of the call layers.
func (p *Point) Calls() CallBlocks { return CallBlocks{p.IPC, p.Trace} }

// Busiest returns the highest Estimate, and the block that it is from. That is nil if none has any requests.
func (b CallBlocks) Busiest() (most uint64, busiest *Calls) {
	for _, seen := range b {
		if seen != nil && seen.Estimate() > most {
			most = seen.Estimate()
			busiest = seen
		}
	}
	return most, busiest
}

// Failing returns the most errors that any layer saw, weighted for sampling, and its block. That is nil if none saw any.
func (b CallBlocks) Failing() (most float64, failing *Calls) {
	for _, seen := range b {
		if seen == nil {
			continue
		}
		weight := float64(max(seen.Estimate(), 1)) / float64(max(seen.Requests, 1))
		if errors := float64(seen.Errors) * weight; errors > most {
			most = errors
			failing = seen
		}
	}
	return most, failing
}

// Latency is that of metrics, or else of traces. It is nil if neither has any.
func (b CallBlocks) Latency() *Latency {
	for _, seen := range b {
		if seen != nil && seen.Latency != nil {
			return seen.Latency
		}
	}
	return nil
}

// Doubt is how far the count that Busiest gives may be off. With no certain request, it is the most that any layer doubts.
func (b CallBlocks) Doubt() (uncertain uint64) {
	if _, busiest := b.Busiest(); busiest != nil {
		return busiest.UncertainRequests
	}
	for _, seen := range b {
		if seen != nil {
			uncertain = max(uncertain, seen.UncertainRequests)
		}
	}
	return uncertain
}

// Async reports whether some layer saw the calls, and each that did says that nobody waits for them.
func (b CallBlocks) Async() bool {
	waited := func(seen *Calls) bool { return seen != nil && !seen.Async }
	return b != CallBlocks{} && !slices.ContainsFunc(b[:], waited)
}

// Latency is quantiles in milliseconds.
type Latency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
}

// Endpoint is a route or a method of the callee.
type Endpoint struct {
	Name     string `json:"name"`
	Requests uint64 `json:"requests"`
	Errors   uint64 `json:"errors"`
}

// The values of CallHealth.Status.
const (
	Healthy   = "healthy"
	Degraded  = "degraded"
	Unhealthy = "unhealthy"
)

// CallHealth is how the calls to a node fared, by the layer that shows a fault or else saw most of them.
type CallHealth struct {
	Status    string  `json:"status" enum:"healthy,degraded,unhealthy"`
	ErrorRate float64 `json:"error_rate"`
	Requests  uint64  `json:"requests"`
	Errors    uint64  `json:"errors"`
	Layer     string  `json:"layer"`
	// UncertainRequests sums that of the edges to the node.
	UncertainRequests uint64 `json:"uncertain_requests,omitempty"`
}

// UnhealthyDependencies is what is unwell among all that a service depends on.
type UnhealthyDependencies struct {
	Range
	Service string `json:"service"`
	// Deepest is the first of Unhealthy, and absent if there is none.
	Deepest *UnhealthyNode `json:"deepest,omitempty"`
	// Unhealthy has the likely causes first, and among them the farthest.
	Unhealthy []UnhealthyNode `json:"unhealthy"`
	// Dependencies counts those that were looked at, and Unjudged those of them with no requests and no property health.
	Dependencies int `json:"dependencies"`
	Unjudged     int `json:"unjudged"`
	Status
}

// UnhealthyNode is a dependency whose calls fail or are slow, or whose property health says that it is unwell.
type UnhealthyNode struct {
	Node
	// Cause is set when a diagnosis says so or, without Trouble, when it depends on nothing unhealthy outside its own cycle.
	Cause bool `json:"cause"`
	// Trouble is what a diagnosis says of it.
	Trouble *Symptom `json:"trouble,omitempty"`
	// Possible is as in a blast radius.
	Possible bool `json:"possible"`
	// Path leads from the service to this node.
	Path []string `json:"path"`
}

// Coverage says what each layer sees, and what it misses that another sees.
type Coverage struct {
	Range
	Total  Total           `json:"total"`
	Layers []LayerCoverage `json:"layers"`
	// Missed lists the edges that some layer with data did not see.
	Missed []MissedEdge `json:"missed"`
	Status
}

// LayerCoverage is one layer's part of the map.
type LayerCoverage struct {
	Layer string `json:"layer"`
	// Windows counts those in which it had any input.
	Windows int `json:"windows"`
	Nodes   int `json:"nodes"`
	Edges   int `json:"edges"`
	// OnlyHere counts the edges that no other layer saw.
	OnlyHere int `json:"only_here"`
	// MissedNodes lists, on the first page, the nodes that it never saw. It is empty for a layer with no data.
	MissedNodes []string `json:"missed_nodes"`
	// Counters holds the layer's own totals, such as unpaired_spans.
	Counters map[string]uint64 `json:"counters"`
}

// MissedEdge is an edge, and the layers that did and did not see it.
type MissedEdge struct {
	Source   string   `json:"source"`
	Target   string   `json:"target"`
	SeenBy   []string `json:"seen_by"`
	MissedBy []string `json:"missed_by"`
}

// Extend adds the items of the next page.
func (c *Coverage) Extend(next *Coverage) { c.Missed = append(c.Missed, next.Missed...) }

// Extend adds the items of the next page.
func (u *UnhealthyDependencies) Extend(next *UnhealthyDependencies) {
	u.Unhealthy = append(u.Unhealthy, next.Unhealthy...)
}

// Layers names those that saw the edge.
func (e *Edge) Layers() []string {
	layers := []string{}
	if e.Network != nil {
		layers = append(layers, "network")
	}
	if e.IPC != nil {
		layers = append(layers, "ipc")
	}
	if e.Trace != nil {
		layers = append(layers, "trace")
	}
	return layers
}
