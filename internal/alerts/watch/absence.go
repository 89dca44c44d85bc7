package watch

import (
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	// irregular is the windows of absence after which an edge must prove itself steady again.
	irregular = 12
	// leastSteady is how long an edge must have been steady to be missed, however short the time to learn.
	leastSteady = time.Hour
	// If more than one in this many steady edges go at once, and more than fewEdges, it is the collection that failed.
	exodus, fewEdges = 5, 10
)

// patience is the windows of absence that make a disappearance: half an hour, and more for an edge that has paused before.
func patience(longest uint32) uint32 { return 3 * (longest + 2) }

// judgeAbsences counts the judged window against the edges that are not present, where that proves something.
func (e *evaluation) judgeAbsences(present map[string]*servicemap.Edge, gap bool) {
	observed := e.observed()
	var steady int
	var leaving []*messages.WatchedEdge
	for key, known := range e.Edges.Rows {
		if known.SteadySince > 0 && known.Missed == 0 {
			steady++
		}
		if present[key] != nil {
			continue
		}
		if known.MissingSince == 0 {
			known.MissingSince = e.Head.Watched
			e.Edges.Changed[key] = true
		}
		if e.since(known.MissingSince) > Memory {
			e.Edges.remove(key)
		} else if !gap && known.SteadySince > 0 && known.Missed < patience(irregular) && observed[known.Source].meets(everSeenBy(known)) {
			known.Missed++
			if known.Missed == 1 && known.Longest == 0 {
				leaving = append(leaving, known)
			}
			e.Edges.Changed[key] = true
			e.miss(known)
		}
	}
	if len(leaving) > max(steady/exodus, fewEdges) {
		for _, known := range leaving {
			known.SteadySince = 0
		}
	}
}

func (e *evaluation) miss(known *messages.WatchedEdge) {
	steadyFor := time.Duration(known.MissingSince-known.SteadySince) * time.Millisecond
	if known.Missed == patience(known.Longest) && steadyFor >= max(e.Learn, leastSteady) {
		e.raiseOn(known, Disappeared, Warning, fmt.Sprintf("%s has stopped calling %s, though its other traffic goes on.", known.Source, known.Target))
	}
}

// observed returns the layers that saw each node in the judged window.
func (e *evaluation) observed() map[string]layerSet {
	nodes := make(map[string]layerSet, len(e.Judged.Nodes))
	for i := range e.Judged.Edges {
		edge := &e.Judged.Edges[i]
		for _, id := range [...]string{edge.Source, edge.Target} {
			layers := nodes[id]
			for l, seen := range layersOf(edge) {
				layers[l] = layers[l] || seen
			}
			nodes[id] = layers
		}
	}
	return nodes
}

func everSeenBy(known *messages.WatchedEdge) (layers layerSet) {
	for l, first := range known.First {
		layers[l] = first > 0
	}
	return layers
}
