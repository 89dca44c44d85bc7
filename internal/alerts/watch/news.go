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
	e.sighted = map[string]bool{}
	e.backlogSince = 0
	if len(unmet) == 0 {
		return
	}
	established := e.established()
	e.makeRoom(len(unmet))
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
	if waiting := len(candidates) - maxLookups; waiting > 0 {
		e.backlogSince = e.newsSince
		e.note("%d new edges wait to be looked up in history.", waiting)
	}
	for _, edge := range candidates[:min(len(candidates), maxLookups)] {
		if seen, err := e.SeenBefore(edge.Source, edge.Target); err != nil {
			e.backlogSince = e.newsSince
			e.note("Whether %s → %s is new could not be checked: %v", edge.Source, edge.Target, err)
		} else {
			e.remember(edge, !seen)
		}
	}
}

// makeRoom forgets the edges that have been gone longest, so that they keep no live one from being watched. If one
// returns, history tells that it is not new.
func (e *evaluation) makeRoom(wanted int) {
	lacking := len(e.Edges.Rows) + wanted - maxEdges
	if lacking <= 0 {
		return
	}
	var gone []string
	for key, known := range e.Edges.Rows {
		if known.MissingSince > 0 && e.since(known.MissingSince) > longGone {
			gone = append(gone, key)
		}
	}
	slices.SortFunc(gone, func(a, b string) int {
		return cmp.Or(cmp.Compare(e.Edges.Rows[a].MissingSince, e.Edges.Rows[b].MissingSince), cmp.Compare(a, b))
	})
	for _, key := range gone[:min(lacking, len(gone))] {
		e.Edges.remove(key)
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
	known := &messages.WatchedEdge{Source: edge.Source, Target: edge.Target, First: make([]int64, calls.Layers), KeptTiers: isNew && ranked}
	e.Edges.put(key, known)
	e.see(key, known, edge)
	if isNew && e.Firing.Rows[subject(onEdge(TierInversion, known))] == nil {
		e.raiseOn(known, Appeared, Info, fmt.Sprintf("%s has begun to call %s.", edge.Source, edge.Target))
	}
}
