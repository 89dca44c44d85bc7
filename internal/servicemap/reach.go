package servicemap

// BlastRadius is the nodes that depend on one, directly or not.
type BlastRadius struct {
	Range
	Service string `json:"service"`
	// Depth is the most calls that were followed, or 0 for any number.
	Depth int `json:"depth"`
	// Total counts the affected nodes on all pages, and Possible those of them that are only possible.
	Total    int `json:"total"`
	Possible int `json:"possible"`
	// Async counts those that are affected only through asynchronous calls.
	Async int `json:"async"`
	// Hard and Survived count those with that dependence. The rest are unknown.
	Hard     int `json:"hard"`
	Survived int `json:"survived"`
	// Traced counts those whose requests were traced to the service. It is absent if no trace of it was read.
	Traced     *int    `json:"traced,omitempty"`
	ByDistance []Tally `json:"by_distance"`
	ByTier     []Tally `json:"by_tier"`
	ByOwner    []Tally `json:"by_owner"`
	// ByGroup tallies by the property that group_by names.
	ByGroup  []Tally    `json:"by_group,omitempty"`
	Affected []Affected `json:"affected"`
	Status
}

// Affected is a node in a blast radius.
type Affected struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Distance int    `json:"distance"`
	// Possible is set when every path has an inferred edge or passes through an intermediary's node.
	Possible bool `json:"possible"`
	// Async is set when every path has a call that its caller does not wait for.
	Async bool `json:"async"`
	// Traced is set when a real request went from this node to the service. Otherwise the map merely leads there.
	Traced bool `json:"traced"`
	// Dependence is hard if failures passed along every edge of some path, and survived if every path has an edge that survived them.
	Dependence Dependence `json:"dependence" enum:"hard,survived,unknown"`
	// Evidence is the node's own edge on a hard path, the edge at which failures stopped, or one that had too few to tell.
	Evidence *FailedCalls `json:"evidence,omitempty"`
	Tiers    []string     `json:"tiers"`
	Owners   []string     `json:"owners"`
	// Path is an example, in the direction of the calls: from this node to the service.
	Path []string `json:"path"`
}

// Tally counts the affected nodes that have a value, which is empty for those that have none.
type Tally struct {
	Value    string `json:"value"`
	Total    int    `json:"total"`
	Possible int    `json:"possible"`
	// Path is that of the nearest of them, a certain one if there is any.
	Path []string `json:"path"`
}

// Paths is the ways in which one node reaches another, shortest first, and the map that they make.
type Paths struct {
	Map
	Paths []Path `json:"paths"`
}

// Path is a chain of calls that visits no node twice.
type Path struct {
	Nodes    []string `json:"nodes"`
	Possible bool     `json:"possible"`
}

// Cycles is the sets of nodes that depend on each other, largest first.
type Cycles struct {
	Range
	Cycles []Cycle `json:"cycles"`
	Status
}

// Cycle is a set of nodes of which each reaches every other.
type Cycle struct {
	Nodes []string `json:"nodes"`
	// Example is a shortest way from the first node back to it.
	Example []string `json:"example"`
	// Possible is set when the set holds together only through inferred edges or intermediaries' nodes.
	Possible bool `json:"possible"`
}
