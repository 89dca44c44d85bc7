package servicemap

import "time"

// Diff is how the map of one range differs from that of another.
type Diff struct {
	Range
	BeforeFrom time.Time    `json:"before_from"`
	BeforeTo   time.Time    `json:"before_to"`
	Added      []Edge       `json:"added"`
	Removed    []Edge       `json:"removed"`
	Changed    []EdgeChange `json:"changed"`
	// Nodes holds the ends of those edges.
	Nodes []Node `json:"nodes"`
	// ChangedNodes lists, on the first page, the nodes of either map whose properties differ.
	ChangedNodes []NodeChange `json:"changed_nodes"`
	// Inconclusive is set when either range has gaps or no data, or the answer is partial.
	Inconclusive bool  `json:"inconclusive"`
	BeforeGaps   []Gap `json:"before_gaps"`
	Status
}

// EdgeChange is an edge that is in both maps, and differs.
type EdgeChange struct {
	Source string `json:"source"`
	Target string `json:"target"`
	// Changes holds some of traffic, ports, via, inferred, requests, errors and latency.
	Changes []string `json:"changes"`
	// Ratio is the bytes for each second with data, now over before; it is the requests where only those changed, or there are no bytes.
	Ratio float64 `json:"ratio"`
	// ErrorRate is present if errors changed, and Latency if that did.
	ErrorRate *Shift `json:"error_rate,omitempty"`
	Latency   *Shift `json:"latency_ms,omitempty"`
	Before    Edge   `json:"before"`
	After     Edge   `json:"after"`
}

// Shift is a measure in both ranges, by the layer in which it changed.
type Shift struct {
	Layer string `json:"layer" enum:"ipc,trace"`
	// Quantile is set for a latency: it is the lowest that changed.
	Quantile string  `json:"quantile,omitempty" enum:"p50,p90,p99"`
	Before   float64 `json:"before"`
	After    float64 `json:"after"`
}

// NodeChange is a change in a node's properties, by a time.
type NodeChange struct {
	ID      string           `json:"id"`
	Time    time.Time        `json:"time"`
	Changes []PropertyChange `json:"changes"`
}

// PropertyChange has no values before for a new property, and none after for one that was removed.
type PropertyChange struct {
	Name   string   `json:"name"`
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// History is one edge over time.
type History struct {
	Range
	Source string `json:"source"`
	Target string `json:"target"`
	// Edge is the whole range's. It and the times are absent if there was no traffic.
	Edge *Edge `json:"edge,omitempty"`
	// FirstSeen is the start of the range's first window with traffic, and LastSeen the end of its last, or now.
	FirstSeen *time.Time `json:"first_seen,omitempty"`
	LastSeen  *time.Time `json:"last_seen,omitempty"`
	Points    []Point    `json:"points"`
	Status
}

// Point is the traffic from Time up to To: of a five-minute window or, in a long or old range, of a longer step.
type Point struct {
	Time    time.Time `json:"time"`
	To      time.Time `json:"to"`
	Network *Traffic  `json:"network,omitempty"`
	IPC     *Calls    `json:"ipc,omitempty"`
	Trace   *Calls    `json:"trace,omitempty"`
}

// ServiceTraffic is a node's calls over time, in the windows that have any.
type ServiceTraffic struct {
	Range
	Service string  `json:"service"`
	In      []Point `json:"in"`
	Out     []Point `json:"out"`
	Status
}

// EdgeAdded is the event that a pair has entered the map of the last hour.
type EdgeAdded struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

// EdgeRemoved is the event that a pair has left it.
type EdgeRemoved EdgeAdded

// Heartbeat is the event that ends each batch of changes, and is repeated while there are none.
type Heartbeat struct {
	Freshness
	// Changed is set when traffic or properties, of any time, have changed since the heartbeat before.
	Changed bool `json:"changed"`
}
