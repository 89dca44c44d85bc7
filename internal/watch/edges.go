package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

const (
	// Memory is how long an edge that has gone is remembered, and how far back history is asked. It spans a monthly job.
	Memory   = 35 * 24 * time.Hour
	maxEdges = 250_000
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

// seeEdges notes the edges of the maps, of which a later one overrides an earlier, and returns them by key.
func (e *evaluation) seeEdges(maps []*servicemap.Map) map[string]*servicemap.Edge {
	present := make(map[string]*servicemap.Edge, len(e.Recent.Edges))
	for _, m := range maps {
		for i := range m.Edges {
			// An address stands for another thing tomorrow.
			if edge := &m.Edges[i]; e.named(edge.Source) && e.named(edge.Target) {
				present[digest(edge.Source, edge.Target)] = edge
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
	if len(unmet) > 0 {
		e.meet(unmet)
	}
	return present
}

func (e *evaluation) named(id string) bool {
	return e.nodes[id] != nil && e.nodes[id].Kind != topology.Address.String()
}

// established returns the layers that have watched each caller for long enough. A new service, or a new source of
// data, brings edges that are new only to svcmap.
func (e *evaluation) established() map[string]layerSet {
	callers := map[string]layerSet{}
	for _, known := range e.Edges.Rows {
		layers := callers[known.Source]
		for l, first := range known.First {
			layers[l] = layers[l] || first > 0 && e.since(first) >= max(e.Learn, time.Millisecond)
		}
		callers[known.Source] = layers
	}
	return callers
}

func (a layerSet) meets(b layerSet) bool {
	for l := range a {
		if a[l] && b[l] {
			return true
		}
	}
	return false
}

// meet remembers edges, and reports those that are news. An inferred edge is not, nor is it when it becomes certain.
func (e *evaluation) meet(unmet []*servicemap.Edge) {
	established := e.established()
	var candidates, inversions []*servicemap.Edge
	for _, edge := range unmet {
		switch inverted, _ := e.inverted(edge); {
		case len(e.Edges.Rows) >= maxEdges:
			e.note("Only %d edges are watched, and there are more.", maxEdges)
		case edge.Inferred || !established[edge.Source].meets(layersOf(edge)):
			e.remember(edge, false)
		case inverted:
			inversions = append(inversions, edge)
		default:
			candidates = append(candidates, edge)
		}
	}
	slices.SortFunc(candidates, func(a, b *servicemap.Edge) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target))
	})
	candidates = append(inversions, candidates...)
	for _, edge := range candidates[:min(len(candidates), maxLookups)] {
		if seen, err := e.SeenBefore(edge.Source, edge.Target); err != nil {
			e.note("Whether %s → %s is new could not be checked: %v", edge.Source, edge.Target, err)
		} else {
			e.remember(edge, !seen)
		}
	}
}

// remember takes a new edge to have kept every rule until now. One change raises one alert: the graver.
func (e *evaluation) remember(edge *servicemap.Edge, isNew bool) {
	key := digest(edge.Source, edge.Target)
	_, ranked := e.inverted(edge)
	known := &messages.WatchedEdge{Source: edge.Source, Target: edge.Target, First: make([]int64, calls.Layers), KeptTiers: isNew && ranked, KeptErrors: isNew}
	e.Edges.put(key, known)
	e.see(key, known, edge)
	if isNew && e.Firing.Rows[subject(onEdge(TierInversion, known))] == nil {
		e.raiseOn(known, Appeared, Info, fmt.Sprintf("%s has begun to call %s.", edge.Source, edge.Target))
	}
}

func (e *evaluation) see(key string, known *messages.WatchedEdge, edge *servicemap.Edge) {
	for l, seen := range layersOf(edge) {
		if seen && known.First[l] == 0 {
			known.First[l], e.Edges.Changed[key] = e.Head.Watched, true
		}
	}
	if known.MissingSince > 0 {
		e.resolve(onEdge(Disappeared, known), "The calls have resumed.")
		if known.Longest = max(known.Longest, known.Missed); known.Longest > irregular {
			known.SteadySince, known.Longest = 0, 0
		}
		known.MissingSince, known.Missed, e.Edges.Changed[key] = 0, 0, true
	}
	switch steady := known.SteadySince > 0; {
	case edge.Inferred && steady:
		known.SteadySince, e.Edges.Changed[key] = 0, true
	case !edge.Inferred && !steady:
		known.SteadySince, e.Edges.Changed[key] = e.Head.Watched, true
	}
	if !edge.Inferred {
		e.watchTiers(key, known, edge)
	}
}

// inverted reports whether a critical service depends on a less critical one, if both have a tier.
func (e *evaluation) inverted(edge *servicemap.Edge) (inverted, known bool) {
	caller, ranked := query.Tier(e.nodes[edge.Source])
	callee, alsoRanked := query.Tier(e.nodes[edge.Target])
	return ranked && alsoRanked && caller <= criticalTier && callee > max(caller, criticalTier), ranked && alsoRanked
}

func (e *evaluation) watchTiers(key string, known *messages.WatchedEdge, edge *servicemap.Edge) {
	switch inverted, ranked := e.inverted(edge); {
	case !ranked: // tiers that are given or lost are no change in the fleet
	case inverted && known.KeptTiers:
		caller, _ := query.Tier(e.nodes[edge.Source])
		callee, _ := query.Tier(e.nodes[edge.Target])
		e.raiseOn(known, TierInversion, Critical, fmt.Sprintf("%s (tier %d) now depends on %s (tier %d).", edge.Source, caller, edge.Target, callee))
	case !inverted && !known.KeptTiers:
		known.KeptTiers, e.Edges.Changed[key] = true, true
	case !inverted && len(e.Firing.Rows) > 0:
		e.resolve(onEdge(TierInversion, known), "The tiers have changed.")
	}
}
