package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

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

// meet remembers edges, and reports those that are news. A doubtful edge is not, nor is it when it becomes certain.
func (e *evaluation) meet(unmet []*servicemap.Edge) {
	sighted := e.sighted
	if e.sighted = map[string]bool{}; len(unmet) == 0 {
		return
	}
	established := e.established()
	var candidates, inversions []*servicemap.Edge
	for _, edge := range unmet {
		switch inverted, _ := e.inverted(edge); {
		case len(e.Edges.Rows) >= maxEdges:
			e.note("Only %d edges are watched, and there are more.", maxEdges)
		case e.doubtful(edge) || !established[edge.Source].meets(layersOf(edge)):
			e.remember(edge, false)
		case !e.confirmed(edge, sighted):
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

// confirmed reports whether a new edge has lasted, for one that is drawn from half of its records may be taken back.
func (e *evaluation) confirmed(edge *servicemap.Edge, sighted map[string]bool) bool {
	key := digest(edge.Source, edge.Target)
	e.sighted[key] = true
	return sighted[key] || e.settled[key]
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
