package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// addCallPeers adds to each node's peers those that the call layers show, and notes which calls are asynchronous.
func (q *inquiry) addCallPeers(ids []string, side topology.Side, level []*messages.Peers, all tables) {
	if !q.hasCalls() {
		return
	}
	if q.failed != nil {
		q.noteFailedCalls(all[calls.Trace], side)
	}
	found := map[string][]string{}
	for _, table := range all {
		for key := range table {
			self, peer := side.Ends(key.Link())
			found[self.Node()] = append(found[self.Node()], string(peer.Bare()))
			pair := [2]string{self.Node(), peer.Node()}
			earlier, seen := q.async[pair]
			q.async[pair] = key.Async && (earlier || !seen)
		}
	}
	for i, id := range ids {
		if more := found[id]; len(more) > 0 {
			slices.Sort(more)
			certain := append(slices.Compact(more), level[i].GetCertain()...)
			level[i] = &messages.Peers{
				Certain: certain, Inferred: level[i].GetInferred(), Monitoring: level[i].GetMonitoring(), Properties: level[i].GetProperties(),
			}
		}
	}
}

// onlyAsync returns the nodes that a walk reached only by way of an asynchronous call.
func (q *inquiry) onlyAsync(w *recordedWalk, depth int) map[string]bool {
	if !slices.Contains(slices.Collect(maps.Values(q.async)), true) {
		return nil
	}
	async := map[string]bool{}
	for i := range w.steps {
		async[w.steps[i].ID()] = true
	}
	for _, waiting := range w.again(depth, func(pair [2]string) bool { return !q.async[pair] }) {
		delete(async, waiting.ID())
	}
	return async
}

// upstream returns the nodes from which a traced request reached the node, or nil if traces cannot tell.
func (q *inquiry) upstream(id string) map[string]bool {
	if !q.layers[calls.Trace].live || q.SkipTraces || len(q.names.Stored(calls.Trace, []string{id})) == 0 {
		return nil
	}
	nodes, all, err := q.explorer().Upstream(q.ctx, id)
	if err != nil {
		q.incomplete("the traced paths could not be read: " + err.Error())
		return nil
	}
	q.noteSampling(!all)
	return nodes
}
