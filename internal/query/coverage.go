package query

import (
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// Coverage says what each layer sees of the map, and what it misses.
func (e *Engine) Coverage(ctx context.Context, scope Scope) (*servicemap.Coverage, error) {
	scope.Slots = calls.Slots{} // the layers' counters are of whole windows
	q, list, err := e.beginWithEdges(ctx, scope)
	if err != nil {
		return nil, err
	}
	report := &servicemap.Coverage{Range: q.timeRange(), Total: servicemap.Total{Nodes: len(endsOf(list.edges)), Edges: len(list.edges)}}
	if report.Layers, err = q.layerCoverage(list.edges); err != nil {
		return nil, err
	}
	var expected []string
	for _, part := range report.Layers {
		if part.Windows > 0 {
			expected = append(expected, part.Layer)
		}
	}
	missed := []servicemap.MissedEdge{}
	for i := range list.edges {
		edge := &list.edges[i]
		seen := list.edges[i].Layers()
		if by := slices.DeleteFunc(slices.Clone(expected), func(l string) bool { return slices.Contains(seen, l) }); len(by) > 0 {
			missed = append(missed, servicemap.MissedEdge{Source: edge.Source, Target: edge.Target, SeenBy: seen, MissedBy: by})
		}
	}
	var next string
	report.Missed, next = cut(q.Page, missed, func(m *servicemap.MissedEdge) Key { return Key{First: m.Source, Second: m.Target} })
	report.Status = q.status(next)
	return report, nil
}

func (q *inquiry) layerCoverage(edges []servicemap.Edge) (layers []servicemap.LayerCoverage, err error) {
	nodes := slices.Sorted(maps.Keys(endsOf(edges)))
	for l := range calls.Layer(calls.Layers) {
		if q.shows(l) {
			part := q.coverageOf(l, edges, nodes)
			if part.Counters, err = q.counters(l); err != nil && !q.doWithout(l, err) {
				return nil, err
			}
			layers = append(layers, part)
		}
	}
	return layers, nil
}

// counters sums those of a call layer over the range.
func (q *inquiry) counters(l calls.Layer) (map[string]uint64, error) {
	sums := map[string]uint64{}
	if l == calls.Network || q.layers[l].failed {
		return sums, nil
	}
	byWindow, err := catalog.Counters(q.ctx, q.env.Store, l, q.Span)
	for w, counters := range byWindow {
		for name, n := range counters {
			if q.Span.Contains(w) && q.coverage.heard.Has(w) {
				sums[name] += n
			}
		}
	}
	return sums, err
}

func (q *inquiry) coverageOf(l calls.Layer, edges []servicemap.Edge, nodes []string) servicemap.LayerCoverage {
	part := servicemap.LayerCoverage{Layer: l.String(), MissedNodes: []string{}}
	if q.layers[l].live {
		part.Windows = q.layers[l].heard.Within(q.Span).Len()
	}
	seen := map[string]bool{}
	for i := range edges {
		if layers := edges[i].Layers(); slices.Contains(layers, part.Layer) {
			part.Edges++
			seen[edges[i].Source] = true
			seen[edges[i].Target] = true
			if len(layers) == 1 {
				part.OnlyHere++
			}
		}
	}
	part.Nodes = len(seen)
	if part.Windows > 0 && q.Page.After == nil {
		part.MissedNodes = slices.DeleteFunc(append(part.MissedNodes, nodes...), func(id string) bool { return seen[id] })
	}
	return part
}
