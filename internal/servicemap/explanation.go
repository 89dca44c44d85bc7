package servicemap

// Explanation says why an edge exists, or what there is in its place.
type Explanation struct {
	Range
	Source string `json:"source"`
	Target string `json:"target"`
	// Summary is the findings in sentences.
	Summary []string `json:"summary"`
	// Edge is absent if the source did not call the target.
	Edge *Edge `json:"edge,omitempty"`
	// Links is the ways in which it did.
	Links []Link `json:"links"`
	// Fits is what volumes over time say of the pair, by intermediary and period, whether or not there is an edge.
	Fits []Fit `json:"fits,omitempty"`
	// Hops is the physical hops on those ways, with all their traffic, whoever it was for.
	Hops []Edge `json:"hops"`
	// Denied is the source's blocked attempts, and Reversed the edge in the other direction.
	Denied   *Denial `json:"denied,omitempty"`
	Reversed *Edge   `json:"reversed,omitempty"`
	// Indirect is a short path through other nodes, if there is no edge.
	Indirect []string `json:"indirect,omitempty"`
	// Names is the other names of both nodes.
	Names []JoinedName `json:"names,omitempty"`
	Status
}

// JoinedName is another name of a node, and why it is one.
type JoinedName struct {
	Node string `json:"node"`
	Name string `json:"name"`
	// Layers are those that use the name.
	Layers []string `json:"layers"`
	Reason
}

// Link is one way in which a caller reached a callee, as logged from one vantage.
type Link struct {
	Port       int      `json:"port"`
	Via        []string `json:"via"`
	SourceZone string   `json:"source_zone,omitempty"`
	TargetZone string   `json:"target_zone,omitempty"`
	// Evidence says why the ends were joined, and Direction how the caller was told from the callee.
	Evidence   Reason  `json:"evidence"`
	Direction  Reason  `json:"direction"`
	Confidence float64 `json:"confidence"`
	// Logged is what each sort of observer saw. It is the same traffic, of which Counted is in the edge.
	Logged  []Observation `json:"logged"`
	Counted Traffic       `json:"counted"`
}

// Reason is a rule's name, and what it means.
type Reason struct {
	Rule string `json:"rule"`
	Text string `json:"text"`
}

// Observation is the traffic that some observers logged.
type Observation struct {
	Observer string `json:"observer" enum:"caller,callee,either_end,relay,gateway,transit,router_from_caller,router_from_callee"`
	Traffic
}
