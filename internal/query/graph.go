package query

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Graph returns the whole map with no status, and fails if any of it cannot be had.
func (e *Engine) Graph(ctx context.Context, scope Scope) (*servicemap.Map, error) {
	q, err := e.beginStrictly(ctx, scope)
	if err != nil {
		return nil, err
	}
	list, err := q.allEdges()
	if err != nil {
		return nil, err
	}
	graph := &servicemap.Map{From: q.timeRange().From, To: q.timeRange().To, Edges: list.edges, Unnamed: list.unnamed.report()}
	if q.hasCalls() {
		if graph.Layers, err = q.layerCoverage(list.edges); err != nil {
			return nil, err
		}
	}
	ids := endsOf(list.edges)
	lone, err := list.lone()
	if err != nil {
		return nil, err
	}
	for _, id := range lone {
		ids[id] = true
	}
	graph.Nodes, err = list.describe(ids)
	return graph, err
}

// Denied returns all the blocked attempts, and fails as Graph does.
func (e *Engine) Denied(ctx context.Context, scope Scope) ([]servicemap.Denial, error) {
	scope.View = topology.Denials
	graph, err := e.Graph(ctx, scope)
	if err != nil {
		return nil, err
	}
	return denials(graph.Edges), nil
}

func denials(edges []servicemap.Edge) []servicemap.Denial {
	denied := make([]servicemap.Denial, len(edges))
	for i, edge := range edges {
		denied[i] = servicemap.Denial{
			Source: edge.Source, Target: edge.Target, Ports: edge.Ports, Attempts: edge.Network.Packets,
			TimedOut: edge.TimedOut, Uncertain: edge.Uncertain,
		}
	}
	return denied
}

// Map returns a page of the map. In the view of denials it has those in place of edges.
func (e *Engine) Map(ctx context.Context, scope Scope) (*servicemap.Map, error) {
	q, list, err := e.beginWithEdges(ctx, scope)
	if err != nil {
		return nil, err
	}
	lone, err := list.lone()
	if err != nil {
		return nil, err
	}
	page, err := list.page(q.Order.key, lone...)
	if scope.View == topology.Denials {
		page.Denied = denials(page.Edges)
		page.Edges = []servicemap.Edge{}
	} else {
		page.Unnamed = list.unnamed.report()
	}
	if err == nil && len(list.edges) == 0 && scope.View == topology.Resolved && page.Partial == nil {
		reasons, _ := e.WhyEmpty(ctx, scope) // the map stands without them
		for _, reason := range reasons {
			page.Notes = append(page.Notes, "No edges: "+reason+".")
		}
	}
	return page, err
}

// beginWithEdges starts an inquiry about the whole map.
func (e *Engine) beginWithEdges(ctx context.Context, scope Scope) (*inquiry, *edgeList, error) {
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, nil, err
	}
	list, err := q.allEdges()
	return q, list, err
}

// page returns the scope's page of the edges, with their ends and some further nodes.
func (l *edgeList) page(key func(*servicemap.Edge) Key, further ...string) (*servicemap.Map, error) {
	sortByKey(l.edges, key)
	edges, next := cut(l.q.Page, l.edges, key)
	all := endsOf(l.edges)
	shown := all
	if len(edges) < len(l.edges) {
		shown = endsOf(edges)
	}
	for _, id := range further {
		all[id] = true
		shown[id] = true
	}
	nodes, err := l.describe(shown)
	return &servicemap.Map{
		From: l.q.timeRange().From, To: l.q.timeRange().To, Nodes: nodes, Edges: edges,
		Total: &servicemap.Total{Nodes: len(all), Edges: len(l.edges)}, Status: l.q.status(next),
	}, err
}
