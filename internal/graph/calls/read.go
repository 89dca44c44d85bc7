package calls

import (
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Edge is the calls from one node to another, each counted once.
type Edge struct {
	Source, Target string
	// Caller and Callee give their kinds too.
	Caller, Callee topology.Endpoint
	Stats
	Protocols []string
	// Async and Inferred are set when they hold for all the calls.
	Async, Inferred bool
}

// Read returns one edge for each caller and callee, sorted. The table should hold a whole range, since two sides may
// put one call in different windows.
//
// Delivered calls count at the callee, and undelivered ones at the caller. Of several reporters, the one that saw most counts.
func (t Table) Read() []Edge {
	edges := make([]Edge, 0, len(t))
	samePair := func(a, b Key) bool { return a.Callee.Name() == b.Callee.Name() && a.Caller.Name() == b.Caller.Name() }
	for pair := range topology.Runs(t.Keys(), samePair) {
		var best *Edge
		for reported := range topology.Runs(pair, func(a, b Key) bool { return a.Reporter == b.Reporter }) {
			edge := t.readReporter(reported)
			if best == nil || edge.Requests > best.Requests || edge.Requests == best.Requests && edge.Connections > best.Connections {
				best = edge
			}
		}
		edges = append(edges, *best)
	}
	return edges
}

func (t Table) readReporter(keys []Key) *Edge {
	var seen [Undelivered + 1]uint64
	for _, key := range keys {
		seen[key.Side] = saturate.Add(seen[key.Side], saturate.Add(t[key].Requests, t[key].Connections))
	}
	ignored := AtCaller
	// A callee that saw less than half is not reporting from all its instances, or not for all of the range.
	if seen[AtCallee] < seen[AtCaller]-seen[AtCaller]/2 {
		ignored = AtCallee
	}
	edge := &Edge{Source: keys[0].Caller.Name(), Target: keys[0].Callee.Name(), Protocols: []string{}, Async: true, Inferred: true}
	edge.Caller, edge.Callee = keys[0].Caller, keys[0].Callee
	for _, key := range keys {
		if edge.Async, edge.Inferred = edge.Async && key.Async, edge.Inferred && key.Inferred; key.Side != ignored {
			edge.Stats.Merge(t[key])
			edge.addProtocols(key.Protocol)
		}
	}
	return edge
}

// Merge adds the calls of another pair of nodes, as when nodes are grouped.
func (e *Edge) Merge(other *Edge) {
	e.Stats.Merge(&other.Stats)
	e.addProtocols(other.Protocols...)
	e.Async, e.Inferred = e.Async && other.Async, e.Inferred && other.Inferred
}

func (e *Edge) addProtocols(protocols ...string) {
	for _, protocol := range protocols {
		if i, found := slices.BinarySearch(e.Protocols, protocol); !found && protocol != "" {
			e.Protocols = slices.Insert(e.Protocols, i, protocol)
		}
	}
}
