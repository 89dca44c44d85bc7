package query

import (
	"context"
	"math"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Cycles returns the sets of nodes, or of groups, that depend on each other.
func (e *Engine) Cycles(ctx context.Context, scope Scope) (*servicemap.Cycles, error) {
	q, list, err := e.beginWithEdges(ctx, scope)
	if err != nil {
		return nil, err
	}
	all := cyclesOf(list.edges, list.kinds)
	key := func(c *servicemap.Cycle) Key {
		return Key{Rank: math.MaxUint64 - uint64(len(c.Nodes)), First: c.Nodes[0]}
	}
	sortByKey(all, key)
	page, next := cut(q.Page, all, key)
	return &servicemap.Cycles{Range: q.timeRange(), Cycles: page, Status: q.status(next)}, nil
}

// cyclesOf lists the certain cycles, and then the wider or further ones that uncertain edges would make.
func cyclesOf(edges []servicemap.Edge, kinds map[string]topology.Kind) []servicemap.Cycle {
	certain := traverse.Graph{}
	possible := traverse.Graph{}
	for _, edge := range edges {
		if kinds[edge.Source] != topology.Internet && !edge.Monitoring {
			possible[edge.Source] = append(possible[edge.Source], edge.Target)
			if !edge.Inferred && !kinds[edge.Source].Intermediary() {
				certain[edge.Source] = append(certain[edge.Source], edge.Target)
			}
		}
	}
	cycles := []servicemap.Cycle{}
	sizes := map[string]int{}
	for pass, graph := range []traverse.Graph{certain, possible} {
		for _, nodes := range graph.Components() {
			if sizes[nodes[0]] != len(nodes) {
				sizes[nodes[0]] = len(nodes)
				cycles = append(cycles, servicemap.Cycle{Nodes: nodes, Example: graph.Loop(nodes), Possible: pass > 0})
			}
		}
	}
	return cycles
}
