// Package servicemap holds the map as users see it, in the CLI and over HTTP.
package servicemap

import (
	"encoding/json"
	"time"
)

// Map is the services and their dependencies over a range of time.
type Map struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Nodes []Node    `json:"nodes"`
	Edges []Edge    `json:"edges"`
	// Denied lists blocked attempts, on request.
	Denied  []Denial `json:"denied,omitzero"`
	Records *Records `json:"records,omitempty"`
	Unnamed *Unnamed `json:"unnamed,omitempty"`
	// Layers is given by a run over files that held metrics or traces.
	Layers []LayerCoverage `json:"layers,omitempty"`
	// Total counts the whole of a map that a server gives in pages.
	Total *Total `json:"total,omitempty"`
	Status
}

// AsMap gives the map of any answer that embeds one.
func (m *Map) AsMap() *Map { return m }

// Total is the size of a whole map.
type Total struct {
	Nodes int `json:"nodes"`
	Edges int `json:"edges"`
}

// Node is a service, an intermediary, or an address that nothing names.
type Node struct {
	ID         string            `json:"id"`
	Kind       string            `json:"kind"`
	Properties map[string]Values `json:"properties"`
	// Distance is the number of calls from the service that the map is around.
	Distance int `json:"distance,omitempty"`
	// Members counts the nodes in a group, and Health counts them by their property health.
	Members int            `json:"members,omitempty"`
	Health  map[string]int `json:"health,omitempty"`
	// CallHealth is present where the IPC or the trace layer saw requests to the node.
	CallHealth *CallHealth `json:"call_health,omitempty"`
	// Group is the expanded group that the node belongs to.
	Group string `json:"group,omitempty"`
}

// GroupKind is the kind of a node that stands for all those with one value of a property.
const GroupKind = "group"

// Values is what one property holds: in JSON a string, or a list of them where there are several.
type Values []string

// MarshalJSON writes a single value as a plain string.
func (v Values) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (v *Values) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(v))
	}
	*v = make(Values, 1)
	return json.Unmarshal(data, &(*v)[0])
}

// Edge says that Source calls Target.
type Edge struct {
	Source string   `json:"source"`
	Target string   `json:"target"`
	Ports  []int    `json:"ports"`
	Via    []string `json:"via"`
	// Inferred is set when the pair is only a candidate behind a shared intermediary.
	Inferred   bool    `json:"inferred"`
	Confidence float64 `json:"confidence"`
	// Monitoring is set for telemetry and scrapes. No walk passes through them.
	Monitoring bool `json:"monitoring,omitempty"`
	// Uncertain lists what the input cannot decide about the edge. Most edges have none.
	Uncertain []Uncertainty `json:"uncertain,omitempty"`
	// A layer's block is present where it saw the edge. They are never added to each other.
	Network *Traffic `json:"network,omitempty"`
	IPC     *Calls   `json:"ipc,omitempty"`
	Trace   *Calls   `json:"trace,omitempty"`
	// TimedOut is for the Denial that the edge is made into.
	TimedOut uint64 `json:"-"`
}

// Uncertainty says which fact or figure of an edge may be wrong, and why.
type Uncertainty struct {
	About string `json:"about" enum:"callee,counts,direction,via"`
	// Reason is a stable code, and Text says the same in words.
	Reason string `json:"reason"`
	Text   string `json:"text"`
}

// The values of Uncertainty.About. The counts are the bytes and packets of the network layer.
const (
	AboutCallee    = "callee"
	AboutCounts    = "counts"
	AboutDirection = "direction"
	AboutVia       = "via"
)

// Traffic is both directions of the caller's own hop, counted once.
type Traffic struct {
	Bytes   uint64 `json:"bytes"`
	Packets uint64 `json:"packets"`
}

// Denial counts the blocked attempts of Source to reach Target.
type Denial struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Ports    []int  `json:"ports"`
	Attempts uint64 `json:"attempts"`
	// TimedOut counts those that are known to have got no answer. The rest were refused or blocked.
	TimedOut uint64 `json:"timed_out,omitempty"`
	// Uncertain is as in Edge.
	Uncertain []Uncertainty `json:"uncertain,omitempty"`
}

// Records accounts for every record: Read is Accepted plus the sum of Skipped.
type Records struct {
	Read     uint64            `json:"read"`
	Accepted uint64            `json:"accepted"`
	Skipped  map[string]uint64 `json:"skipped"`
	// Problems shows the first few malformed records.
	Problems []Problem `json:"problems,omitempty"`
}

// Problem is one malformed record.
type Problem struct {
	Input  string `json:"input"`
	Line   int64  `json:"line"`
	Detail string `json:"detail"`
}

// Unnamed says how much of the traffic has an end that nothing names.
type Unnamed struct {
	// Share is of the map's bytes, from 0 to 1.
	Share float64          `json:"share"`
	Top   []UnnamedAddress `json:"top"`
}

// UnnamedAddress is an address that the inventory lacks.
type UnnamedAddress struct {
	Address string `json:"address"`
	Bytes   uint64 `json:"bytes"`
}
