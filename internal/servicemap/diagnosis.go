package servicemap

import "time"

// The values of Diagnosis.State.
const (
	Incident = "incident"
	Normal   = "normal"
	Unknown  = "unknown"
)

// The signs that a node can show, the gravest first.
const (
	SignDown    = "down"
	SignErrors  = "errors"
	SignSlow    = "slow"
	SignTraffic = "traffic"
)

// Diagnosis says what is wrong, since when, and why.
type Diagnosis struct {
	State string `json:"status" enum:"incident,normal,unknown"`
	// Summary says so in a sentence or two.
	Summary string `json:"summary"`
	Range
	// BeforeFrom and BeforeTo bound the time that says what is normal.
	BeforeFrom time.Time `json:"before_from"`
	BeforeTo   time.Time `json:"before_to"`
	// Service is set if only it and its dependencies were examined.
	Service string `json:"service,omitempty"`
	// Symptoms lists the nodes that suffer from the causes, those that nothing calls first.
	Symptoms []Symptom `json:"symptoms"`
	// Causes has one for each independent fault, the gravest first. It is empty unless there is an incident.
	Causes []Cause `json:"causes"`
	// Suspects ranks the other nodes that show some sign.
	Suspects []Cause `json:"suspects"`
	// Nodes describes all of those.
	Nodes []Node `json:"nodes"`
	Status
}

// Symptom is how a node suffers.
type Symptom struct {
	ID      string    `json:"id"`
	Sign    string    `json:"sign" enum:"down,errors,slow,traffic"`
	Since   time.Time `json:"since"`
	Ongoing bool      `json:"ongoing"`
	Summary string    `json:"summary"`
}

// Cause is a node whose trouble nothing else explains.
type Cause struct {
	Symptom
	Owner string `json:"owner,omitempty"`
	Tier  string `json:"tier,omitempty"`
	// Endpoints names those that are at fault, if the others are not.
	Endpoints []string `json:"endpoints,omitempty"`
	Evidence  []string `json:"evidence"`
	// Changes lists what happened to it and its neighbours shortly before, the latest first.
	Changes []PriorChange `json:"changes"`
	// Explains holds the ids of its symptoms.
	Explains      []string  `json:"explains"`
	Retries       []Retries `json:"retries,omitempty"`
	ExampleTraces []string  `json:"example_traces,omitempty"`
}

// The kinds of PriorChange.
const (
	ChangeDeploy  = "deploy"
	ChangeMarker  = "marker"
	ChangeNewEdge = "new_edge"
)

// PriorChange is something that happened shortly before a fault.
type PriorChange struct {
	Kind string `json:"kind" enum:"deploy,marker,new_edge"`
	Marker
}

// Retries says how many calls one node makes to another for each that it would make if none failed.
type Retries struct {
	Source string  `json:"source"`
	Target string  `json:"target"`
	Factor float64 `json:"factor"`
}
