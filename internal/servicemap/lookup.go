package servicemap

import "time"

// Service is what is known of one node.
type Service struct {
	Range
	Node    Node     `json:"node"`
	Aliases []string `json:"aliases"`
	// Ports are those on which it was called.
	Ports []int `json:"ports"`
	// Callers and Dependencies count its neighbours.
	Callers      int `json:"callers"`
	Dependencies int `json:"dependencies"`
	// History is every change of its properties, oldest first, whatever the range.
	History []NodeChange `json:"history"`
	Status
}

// Matches is the answer to a search, best first.
type Matches struct {
	Range
	Total   int     `json:"total"`
	Matches []Match `json:"matches"`
	// Suggestions holds similar names when nothing matches.
	Suggestions []string `json:"suggestions"`
	Status
}

// Match is a node that a search found.
type Match struct {
	Node
	// Matched is "name", "address", "alias", or "property NAME".
	Matched string `json:"matched"`
}

// PropertyList is the properties that exist, by name.
type PropertyList struct {
	Range
	Properties []PropertyUse `json:"properties"`
	Status
}

// PropertyUse says how many nodes have a property, and its commonest values.
type PropertyUse struct {
	Name     string     `json:"name"`
	Nodes    int        `json:"nodes"`
	Distinct int        `json:"distinct"`
	Values   []ValueUse `json:"values"`
}

// ValueUse says how many nodes have a value.
type ValueUse struct {
	Value string `json:"value"`
	Nodes int    `json:"nodes"`
}

// Extent is the range for which a server has data. It is empty if there is none.
type Extent struct {
	Range
	// Now is the server's time.
	Now time.Time `json:"now"`
	Status
}
