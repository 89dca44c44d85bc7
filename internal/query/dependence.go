package query

import (
	"maps"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// noteFailedCalls keeps what the traced failures among a level's calls did to their callers.
func (q *inquiry) noteFailedCalls(traced calls.Table, side topology.Side) {
	pairOf := func(key calls.Key) [2]string {
		self, peer := side.Ends(key.Link())
		return [2]string{self.Node(), peer.Node()}
	}
	failing := map[[2]string]bool{}
	for key, stats := range traced {
		if stats.Fatal > 0 || stats.Survived > 0 {
			failing[pairOf(key)] = true
		}
	}
	if len(failing) == 0 {
		return
	}
	traced = maps.Clone(traced)
	maps.DeleteFunc(traced, func(key calls.Key, _ *calls.Stats) bool { return !failing[pairOf(key)] })
	for _, edge := range traced.Read() {
		if edge.Fatal > 0 || edge.Survived > 0 {
			failed := &servicemap.FailedCalls{Source: edge.Source, Target: edge.Target, Fatal: edge.Fatal, Survived: edge.Survived}
			q.failed[pairOf(calls.Key{Caller: edge.Caller, Callee: edge.Callee})] = failed
		}
	}
}

// dependence is how a node depends on the start of a walk, and the edge that decides it.
type dependence struct {
	verdict  servicemap.Dependence
	evidence *servicemap.FailedCalls
}

// dependences judges the nodes of a walk among callers. A node that it leaves out is unknown.
func (q *inquiry) dependences(w *recordedWalk) map[string]dependence {
	seen := map[servicemap.Dependence]bool{}
	for _, failed := range q.failed {
		seen[failed.Dependence()] = true
	}
	if len(seen) == 0 {
		return nil
	}
	all := map[string]dependence{}
	// A failure may reach the exposed nodes, since they have a path on which no edge is known to survive it.
	exposed := w.steps
	if seen[servicemap.Survived] {
		exposed = w.again(0, func(pair [2]string) bool { return q.failed[pair].Dependence() != servicemap.Survived })
		if q.sawAllPaths(w, exposed) {
			q.judge(all, w.steps, servicemap.Survived)
		}
	}
	q.judge(all, exposed, servicemap.UnknownDependence)
	if seen[servicemap.Hard] {
		hard := w.again(0, func(pair [2]string) bool { return q.failed[pair].Dependence() == servicemap.Hard })
		for i := 1; i < len(hard); i++ {
			all[hard[i].ID()] = dependence{servicemap.Hard, q.failedOn(hard, i)}
		}
	}
	return all
}

// sawAllPaths reports whether no further node can be exposed, by a path that the walk did not follow. If not, it says why.
func (q *inquiry) sawAllPaths(w *recordedWalk, exposed traverse.Steps) bool {
	if len(q.reasons) > 0 {
		q.note("Some failures were survived, but the answer is partial, so no node is known to be safe on every path.")
		return false
	}
	for i := range exposed {
		if _, asked := w.peers[exposed[i].ID()]; !asked && exposed[i].Node.Kind() != topology.Internet {
			q.note("Some failures were survived, but a longer path may pass them on. A depth of 0 tells which nodes are safe.")
			return false
		}
	}
	return true
}

// judge gives a verdict to all the nodes of a walk. The evidence is the first edge from the start that has that verdict too.
func (q *inquiry) judge(all map[string]dependence, steps traverse.Steps, verdict servicemap.Dependence) {
	judged := make([]dependence, len(steps))
	for i := 1; i < len(steps); i++ {
		judged[i] = judged[steps[i].Parent]
		if failed := q.failedOn(steps, i); judged[i].verdict == "" && failed.Dependence() == verdict {
			judged[i] = dependence{verdict, failed}
		}
		switch {
		case steps[i].Superseded:
		case judged[i].evidence == nil:
			delete(all, steps[i].ID())
		default:
			all[steps[i].ID()] = judged[i]
		}
	}
}

// failedOn returns the failed calls on the edge by which a walk took a step, or nil if it had none.
func (q *inquiry) failedOn(steps traverse.Steps, step int) *servicemap.FailedCalls {
	return q.failed[[2]string{steps[steps[step].Parent].ID(), steps[step].ID()}]
}

// sayDependence puts a traced edge's failures into words.
func sayDependence(say func(string, ...any), edge *servicemap.Edge) {
	seen := edge.Trace
	if seen == nil || seen.Requests == 0 {
		return
	}
	const counts = "of the calls that failed for good, %d failed the request that made them and %d did not."
	switch verdict := servicemap.DependenceOf(seen.Fatal, seen.Survived); {
	case verdict == servicemap.Hard:
		say("%s fails when %s does: "+counts, edge.Source, edge.Target, seen.Fatal, seen.Survived)
	case verdict == servicemap.Survived:
		say("%s survives failures of %s: "+counts, edge.Source, edge.Target, seen.Fatal, seen.Survived)
	case seen.Fatal > 0 || seen.Survived > 0:
		say("Traces cannot tell yet whether %s survives failures of %s: "+counts, edge.Source, edge.Target, seen.Fatal, seen.Survived)
	case !seen.Async:
		say("No trace in this range shows whether %s survives failures of %s; a longer range may.", edge.Source, edge.Target)
	}
}
