package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/messages"
)

// addCallPeers adds to each node's peers those that the call layers show, and notes which calls are asynchronous.
func (q *inquiry) addCallPeers(ids []string, side topology.Side, level []*messages.Peers, all tables) {
	if !q.hasCalls() {
		return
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

// walkWaiting is traverse.Walk. It also returns the nodes that are reached only by way of an asynchronous call.
func (q *inquiry) walkWaiting(start topology.Endpoint, depth int, neighbours traverse.Neighbours) (traverse.Steps, map[string]bool, error) {
	if !q.hasCalls() {
		steps, err := traverse.Walk(start, depth, neighbours)
		return steps, nil, err
	}
	asked := map[string]*messages.Peers{}
	steps, err := traverse.Walk(start, depth, func(nodes []topology.Endpoint) ([]*messages.Peers, error) {
		level, err := neighbours(nodes)
		for i := range level {
			asked[nodes[i].Node()] = level[i]
		}
		return level, err
	})
	if err != nil || !slices.Contains(slices.Collect(maps.Values(q.async)), true) {
		return steps, nil, err
	}
	waiting, err := traverse.Walk(start, depth, func(nodes []topology.Endpoint) (level []*messages.Peers, _ error) {
		for _, node := range nodes {
			peers := slices.Concat(asked[node.Node()].GetCertain(), asked[node.Node()].GetInferred())
			level = append(level, &messages.Peers{Certain: slices.DeleteFunc(peers, func(peer string) bool {
				return q.async[[2]string{node.Node(), topology.Endpoint(peer).Node()}]
			})})
		}
		return level, nil
	})
	async := map[string]bool{}
	for i := range steps {
		async[steps[i].ID()] = true
	}
	for i := range waiting {
		delete(async, waiting[i].ID())
	}
	return steps, async, err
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
