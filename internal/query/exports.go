package query

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

// CallTotals returns the edges of each call layer with their whole histograms, and fails as Graph does.
func (e *Engine) CallTotals(ctx context.Context, scope Scope) (edges []calls.Edge, err error) {
	layers := calls.CallLayers()
	scope.Layers = layers[:]
	q, err := e.beginStrictly(ctx, scope)
	if err != nil {
		return nil, err
	}
	callers, err := q.callers()
	if err != nil {
		return nil, err
	}
	seen, err := q.readCalls(callers, topology.Out, topology.Resolved, everything, nil)
	for _, layer := range layers {
		edges = append(edges, seen[layer].Read()...)
	}
	return edges, err
}

// Leads reports whether this is the one member of its cluster that does a task.
func (e *Engine) Leads(task string) bool { return e.env.Member.Leads("task", task) }

// Declared lists what the inventory describes now, with or without traffic.
func (e *Engine) Declared() []*inventory.Service { return e.env.Directory.Inventory().Services() }
