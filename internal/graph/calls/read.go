package calls

import (
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Edge is the calls from one node to another, each counted once.
type Edge struct {
	Source, Target string
	// Caller and Callee give their kinds too.
	Caller, Callee topology.Endpoint
	Stats
	// Via holds the gateways that they passed.
	Protocols, Via []string
	// Async and Inferred are set when they hold for all the calls.
	Async, Inferred bool
	// Uncertain is how far Requests may be off, either way.
	Uncertain uint64
	// Unanswered counts the requests that succeeded, and whose callee is only presumed.
	Unanswered uint64
}

// Read returns one edge for each caller and callee, sorted. It should hold a whole range, since two sides may
// put one call in different windows.
//
// Delivered calls count at the callee, and undelivered ones at the caller. Of several reporters, the one that saw most counts.
// What the others saw at times when that one saw nothing is uncertain.
func (t Table) Read() []Edge {
	edges := make([]Edge, 0, len(t))
	samePair := func(a, b Key) bool { return a.Callee.Name() == b.Callee.Name() && a.Caller.Name() == b.Caller.Name() }
	var reports []*Edge
	keys := slices.DeleteFunc(t.Keys(), func(key Key) bool { return key.Side.IsRemark() })
	for pair := range topology.Runs(keys, samePair) {
		var best *Edge
		var uncertain uint64
		reports = reports[:0]
		for reported := range topology.Runs(pair, func(a, b Key) bool { return a.Reporter == b.Reporter }) {
			edge := t.readReporter(withReplicated(reported, pair))
			reports = append(reports, edge)
			uncertain = max(uncertain, edge.Uncertain)
			if best == nil || edge.Requests > best.Requests || edge.Requests == best.Requests && edge.Connections > best.Connections {
				best = edge
			}
		}
		for _, other := range reports {
			uncertain = saturate.Add(uncertain, other.activity().missedBy(best.activity()))
		}
		best.Uncertain = uncertain
		// A doubtful span that came without its child may name a callee that does not exist.
		if !best.Inferred || slices.ContainsFunc(pair, func(key Key) bool { return !key.Side.IsDoubt() }) {
			edges = append(edges, *best)
		}
	}
	return edges
}

// withReplicated adds, to a reporter's keys, those of the pair that hold its convention's replicated calls.
func withReplicated(reported, pair []Key) []Key {
	convention, _, _ := strings.Cut(reported[0].Reporter, Replicated)
	for _, key := range pair {
		name, replicated := strings.CutSuffix(key.Reporter, Replicated)
		if replicated && name == convention && key.Reporter != reported[0].Reporter {
			reported = append(slices.Clip(reported), key)
		}
	}
	return reported
}

func (t Table) readReporter(keys []Key) *Edge {
	var seen [CallerInDoubt + 1]activity
	for _, key := range keys {
		seen[key.Side].add(t[key].activity())
	}
	counted := AtCallee
	ignored := AtCaller
	// A callee that saw less than half is not reporting from all its instances, or not for all of the range.
	if seen[AtCallee].calls < seen[AtCaller].calls-seen[AtCaller].calls/2 {
		counted = AtCaller
		ignored = AtCallee
	}
	edge := &Edge{Source: keys[0].Caller.Name(), Target: keys[0].Callee.Name(), Protocols: []string{}, Async: true, Inferred: true}
	edge.Caller = keys[0].Caller
	edge.Callee = keys[0].Callee
	doubt := max(seen[InDoubt].calls, seen[CallerInDoubt].calls)
	edge.Uncertain = saturate.Add(doubt, seen[ignored].missedBy(seen[counted]))
	for _, key := range keys {
		edge.Async = edge.Async && key.Async
		edge.Inferred = edge.Inferred && key.Inferred
		if key.Side != ignored && !key.Side.IsDoubt() {
			edge.Stats.Merge(t[key])
			edge.Protocols = withEach(edge.Protocols, key.Protocol)
			edge.Via = withEach(edge.Via, key.Via)
			if key.Presumed {
				edge.Unanswered = saturate.Add(edge.Unanswered, t[key].Succeeded())
			}
		}
	}
	return edge
}

// Merge adds the calls of another pair of nodes, as when nodes are grouped.
func (e *Edge) Merge(other *Edge) {
	e.Stats.Merge(&other.Stats)
	e.Uncertain = saturate.Add(e.Uncertain, other.Uncertain)
	e.Unanswered = saturate.Add(e.Unanswered, other.Unanswered)
	e.Protocols = withEach(e.Protocols, other.Protocols...)
	e.Via = withEach(e.Via, other.Via...)
	e.Async = e.Async && other.Async
	e.Inferred = e.Inferred && other.Inferred
}

func withEach(sorted []string, more ...string) []string {
	for _, text := range more {
		if text != "" {
			sorted = topology.WithValue(sorted, text)
		}
	}
	return sorted
}
