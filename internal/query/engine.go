// Package query answers questions about the map by asking the entity actors.
package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/catalog"
	"github.com/svcmap/svcmap/internal/properties"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// Engine is safe for concurrent use.
type Engine struct{ env *actors.Env }

// New returns an engine that asks through this member.
func New(env *actors.Env) *Engine { return &Engine{env: env} }

// Scope says what part of history a question is about, and how to look at it.
type Scope struct {
	Span topology.Span
	// At is when properties are read.
	At   time.Time
	View topology.View
	// OpenInternet shows each unnamed public address as a node of its own.
	OpenInternet bool
}

// Graph returns the whole map.
func (e *Engine) Graph(ctx context.Context, scope Scope) (*servicemap.Map, error) {
	known, err := catalog.Nodes(ctx, e.env.Store, scope.Span)
	if err != nil {
		return nil, err
	}
	edges := newEdgeList(scope)
	err = e.outLinks(ctx, scope, slices.Sorted(maps.Keys(known)), edges.add)
	if err != nil {
		return nil, err
	}
	graph := &servicemap.Map{From: scope.Span.From.Start(), To: scope.Span.To.Start(), Edges: edges.sorted(), Unnamed: edges.unnamed.report()}
	graph.Nodes, err = e.describe(ctx, scope, edges.kinds)
	return graph, err
}

// Denied returns the blocked attempts.
func (e *Engine) Denied(ctx context.Context, scope Scope) ([]servicemap.Denial, error) {
	scope.View = topology.Denials
	graph, err := e.Graph(ctx, scope)
	if err != nil {
		return nil, err
	}
	denials := make([]servicemap.Denial, len(graph.Edges))
	for i, edge := range graph.Edges {
		denials[i] = servicemap.Denial{Source: edge.Source, Target: edge.Target, Ports: edge.Ports, Attempts: edge.Network.Packets}
	}
	return denials, nil
}

// outLinks gives visit the links of each caller in turn, with the traffic that counts for each. The slices are reused.
func (e *Engine) outLinks(ctx context.Context, scope Scope, callers []string, visit func([]topology.Flow, []topology.Counts)) error {
	request := &messages.GetLinks{Selection: entity.Select(scope.Span, topology.Out, scope.View)}
	blocks, err := actors.AskAll[*messages.Links](ctx, e.env, entity.Name, actors.Each(callers, request))
	var flows []topology.Flow
	for _, block := range blocks {
		flows = topology.AppendFlows(flows[:0], block, topology.Out)
		visit(flows, topology.CountOnce(flows))
	}
	return err
}

// describe returns the nodes with their properties, sorted.
func (e *Engine) describe(ctx context.Context, scope Scope, kinds map[string]topology.Kind) ([]servicemap.Node, error) {
	nodes := make([]servicemap.Node, 0, len(kinds))
	var named []string
	for _, id := range slices.Sorted(maps.Keys(kinds)) {
		nodes = append(nodes, servicemap.Node{ID: id, Kind: kinds[id].String(), Properties: map[string]servicemap.Values{}})
		if !kinds[id].Unnamed() {
			named = append(named, id)
		}
	}
	request := &messages.GetProperties{At: scope.At.UnixMilli()}
	replies, err := actors.AskAll[*messages.Properties](ctx, e.env, entity.Name, actors.Each(named, request))
	for i := 0; len(replies) > 0; i++ {
		if !kinds[nodes[i].ID].Unnamed() {
			nodes[i].Properties, replies = properties.Show(replies[0]), replies[1:]
		}
	}
	return nodes, err
}

// Extent returns the span from the first window that any feed reported on to the last. Records with no time are left out.
func (e *Engine) Extent(ctx context.Context) (topology.Span, error) {
	coverage, err := catalog.Coverage(ctx, e.env.Store, topology.Span{To: topology.LastWindow + 1})
	delete(coverage, 0)
	if len(coverage) == 0 {
		return topology.Span{}, err
	}
	windows := slices.Collect(maps.Keys(coverage))
	return topology.Span{From: slices.Min(windows), To: slices.Max(windows) + 1}, err
}
