package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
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
			level[i] = &messages.Peers{Certain: certain, Inferred: level[i].GetInferred(), Properties: level[i].GetProperties()}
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

// callSeries sums the callers' wanted calls by layer and window, while network reads that layer.
func (q *inquiry) callSeries(
	callers []string, cuts []uint32, wanted func(*topology.Link) bool, network func() error,
) (sums [calls.Layers]map[uint32]*calls.Edge, err error) {
	err = q.together(network, func(q *inquiry, l calls.Layer) error {
		request := &messages.GetCallSeries{Layer: uint32(l), Selection: inSteps(q.sumOf(l, topology.Out, 0), cuts)}
		windows := map[uint32]calls.Table{}
		err := read(q, actors.Each(q.names.Stored(l, callers), request), func(replies []*messages.CallSeries) error {
			for _, series := range replies {
				for n, w := range series.GetWindows() {
					if windows[w] == nil {
						windows[w] = calls.Table{}
					}
					q.addCalls(windows[w], series.Calls[n], q.View, topology.Window(w))
					maps.DeleteFunc(windows[w], func(key calls.Key, _ *calls.Stats) bool { return !wanted(key.Link()) })
				}
			}
			return nil
		})
		if err == nil && l == calls.IPC {
			err = q.markPointsInGaps(windows, cuts, callers, wanted)
		}
		sums[l] = sumWindows(windows)
		return err
	})
	return sums, err
}

func sumWindows(windows map[uint32]calls.Table) map[uint32]*calls.Edge {
	sums := map[uint32]*calls.Edge{}
	for w, table := range windows {
		for _, edge := range table.Read() {
			if sums[w] == nil {
				sums[w] = &calls.Edge{}
			}
			sums[w].Merge(&edge)
		}
	}
	return sums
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
