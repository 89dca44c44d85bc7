package query

import (
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// peers asks for those of a level's nodes on one side. Intermediaries are asked in a view of their own.
func (q *inquiry) peers(side topology.Side, ofIntermediaries topology.View) traverse.Neighbours {
	usual := &messages.GetPeers{Selection: q.selection(side, q.View), At: q.peersAt}
	special := &messages.GetPeers{Selection: q.selection(side, ofIntermediaries), At: q.peersAt}
	return func(nodes []topology.Endpoint) ([]*messages.Peers, error) {
		calls := make([]cluster.Call, len(nodes))
		ids := make([]string, len(nodes))
		for i, node := range nodes {
			ids[i] = node.Node()
			calls[i] = (cluster.Call{Identity: ids[i], Message: usual})
			if node.Kind().Intermediary() {
				calls[i].Message = special
			}
		}
		peers := make([]*messages.Peers, 0, len(nodes))
		seen, err := q.readCalls(ids, side, q.View, countsOnly, func() error {
			err := read(q, calls, func(replies []*messages.Peers) error {
				peers = append(peers, replies...)
				return nil
			})
			if err == nil && q.renamesLinks() {
				err = q.addRenamedPeers(peers, calls)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		q.addCallPeers(ids, side, peers, seen)
		if len(q.Hide) > 0 {
			err = q.dropHidden(peers)
		}
		return peers, err
	}
}

func (q *inquiry) dropHidden(level []*messages.Peers) error {
	var all []topology.Endpoint
	for _, peers := range level {
		for _, peer := range slices.Concat(peers.GetCertain(), peers.GetInferred(), peers.GetMonitoring()) {
			all = append(all, topology.Endpoint(peer))
		}
	}
	err := q.learn(slices.Values(all))
	hidden := func(peer string) bool { return q.subject(topology.Endpoint(peer)).meetsAny(q.Hide) }
	shown := func(peers []string) []string { return slices.DeleteFunc(slices.Clone(peers), hidden) }
	for i, peers := range level {
		level[i] = &messages.Peers{Certain: shown(peers.GetCertain()), Inferred: shown(peers.GetInferred()), Properties: peers.GetProperties()}
		level[i].Monitoring = shown(peers.GetMonitoring())
	}
	return err
}

// Around returns the map of a node's dependencies (side Out) or callers (side In), to a depth or, with 0, to the end.
func (e *Engine) Around(ctx context.Context, scope Scope, id string, side topology.Side, depth int) (*servicemap.Map, error) {
	q, start, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	q.showHopsFor(start)
	steps, err := traverse.Walk(start, depth, q.neighbours(side, q.View))
	if err != nil {
		return nil, err
	}
	distances, expanded := reach(steps, depth)
	q.monitoring.amend(distances, expanded)
	callers := slices.Sorted(maps.Keys(distances))
	callees := slices.Sorted(maps.Keys(expanded))
	if side == topology.Out {
		callers = callees
		callees = nil
	}
	list, err := q.edgesFrom(callers, q.View, func(link *topology.Link) bool {
		near, far := side.Ends(link)
		_, reached := distances[far.Node()]
		return expanded[near.Node()] && (reached || !link.Monitoring() && !q.monitors(far.Node()))
	}, callees...)
	if err != nil {
		return nil, err
	}
	var alone []string
	if len(list.edges) == 0 {
		list.kinds[id] = start.Kind()
		alone = []string{id}
	}
	page, err := list.page(q.Order.key, alone...)
	for i, node := range page.Nodes {
		if node.Kind == topology.Internet.String() {
			node.ID = topology.InternetNode
		}
		if node.Kind != servicemap.GroupKind {
			page.Nodes[i].Distance = distances[node.ID]
		}
	}
	return page, err
}

// reach returns each node's least distance, and the nodes whose edges the walk followed.
func reach(steps traverse.Steps, depth int) (distances map[string]int, expanded map[string]bool) {
	distances = make(map[string]int, len(steps))
	expanded = map[string]bool{}
	for _, step := range slices.Backward(steps) {
		distance := int(step.Distance)
		distances[step.ID()] = distance
		if distance == 0 || (depth == 0 || distance < depth) && step.Node.Kind() != topology.Internet {
			expanded[step.ID()] = true
		}
	}
	return distances, expanded
}
