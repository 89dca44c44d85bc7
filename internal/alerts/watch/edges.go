package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	// Memory is how long an edge that has gone is remembered, and how far back history is asked. It spans a monthly job.
	Memory   = 35 * 24 * time.Hour
	maxEdges = 250_000
	// longGone is more than any edge is missing before its disappearance has fired and resolved.
	longGone = 5 * time.Hour
	// maxLookups bounds the questions to history in one evaluation. Further new edges wait for the next.
	maxLookups = 20
	// criticalTier is the highest tier number of a critical service.
	criticalTier = 1
)

// layerSet says which layers saw something.
type layerSet [calls.Layers]bool

func layersOf(edge *servicemap.Edge) layerSet {
	return layerSet{calls.Network: edge.Network != nil, calls.IPC: edge.IPC != nil, calls.Trace: edge.Trace != nil}
}

func (a layerSet) meets(b layerSet) bool {
	for l := range a {
		if a[l] && b[l] {
			return true
		}
	}
	return false
}

// seeEdges notes the edges of the maps, of which a later one overrides an earlier, and returns them by key.
func (e *evaluation) seeEdges(maps []*servicemap.Map) map[string]*servicemap.Edge {
	present := make(map[string]*servicemap.Edge, len(e.Recent.Edges))
	for _, m := range maps {
		for i := range m.Edges {
			// An address stands for another thing tomorrow.
			if edge := &m.Edges[i]; e.named(edge.Source) && e.named(edge.Target) {
				key := digest(edge.Source, edge.Target)
				present[key] = edge
				if m == e.Judged && e.Edges.Rows[key] == nil {
					e.settled[key] = true
				}
			}
		}
	}
	var unmet []*servicemap.Edge
	for key, edge := range present {
		if known := e.Edges.Rows[key]; known != nil {
			e.see(key, known, edge)
		} else {
			unmet = append(unmet, edge)
		}
	}
	e.meet(unmet)
	return present
}

func (e *evaluation) named(id string) bool {
	return e.nodes[id] != nil && e.nodes[id].Kind != topology.Address.String()
}

// doubtful edges come and go by themselves: the inferred ones, and hops whose other half has not been logged.
func (e *evaluation) doubtful(edge *servicemap.Edge) bool {
	return edge.Inferred || e.intermediaries[edge.Source] || e.intermediaries[edge.Target]
}

func isIntermediary(node *servicemap.Node) bool {
	return slices.ContainsFunc(topology.DeclarableKinds(), func(kind topology.Kind) bool { return kind.Intermediary() && kind.String() == node.Kind })
}

func (e *evaluation) see(key string, known *messages.WatchedEdge, edge *servicemap.Edge) {
	for l, seen := range layersOf(edge) {
		if seen && known.First[l] == 0 {
			known.First[l] = e.Head.Watched
			e.Edges.Changed[key] = true
		}
	}
	if known.MissingSince > 0 {
		e.resolve(onEdge(Disappeared, known), "The calls have resumed.")
		if known.Longest = max(known.Longest, known.Missed); known.Longest > irregular {
			known.SteadySince = 0
			known.Longest = 0
		}
		known.MissingSince = 0
		known.Missed = 0
		e.Edges.Changed[key] = true
	}
	doubtful := e.doubtful(edge)
	switch steady := known.SteadySince > 0; {
	case doubtful && steady:
		known.SteadySince = 0
		e.Edges.Changed[key] = true
	case !doubtful && !steady:
		known.SteadySince = e.Head.Watched
		e.Edges.Changed[key] = true
	}
	if !doubtful {
		e.watchTiers(key, known, edge)
	}
}

// inverted reports whether a critical service depends on a less critical one, if both have a tier.
func (e *evaluation) inverted(edge *servicemap.Edge) (inverted, known bool) {
	caller, ranked := e.nodes[edge.Source].Tier()
	callee, alsoRanked := e.nodes[edge.Target].Tier()
	return ranked && alsoRanked && caller <= criticalTier && callee > max(caller, criticalTier), ranked && alsoRanked
}

func (e *evaluation) watchTiers(key string, known *messages.WatchedEdge, edge *servicemap.Edge) {
	switch inverted, ranked := e.inverted(edge); {
	case !ranked: // tiers that are given or lost are no change in the fleet
	case inverted && known.KeptTiers:
		caller, _ := e.nodes[edge.Source].Tier()
		callee, _ := e.nodes[edge.Target].Tier()
		e.raiseOn(known, TierInversion, Critical, fmt.Sprintf("%s (tier %d) now depends on %s (tier %d).", edge.Source, caller, edge.Target, callee))
	case !inverted && !known.KeptTiers:
		known.KeptTiers = true
		e.Edges.Changed[key] = true
	case !inverted && len(e.Firing.Rows) > 0:
		e.resolve(onEdge(TierInversion, known), "The tiers have changed.")
	}
}
