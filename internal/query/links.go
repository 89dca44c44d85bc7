package query

import (
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// The network layer keeps each node's links under the name that it had at the time. These read them under its id.

func (q *inquiry) renamesLinks() bool { return q.names.Has(calls.Network) }

// storedUnderID reports whether a node's links are under its id, and under no other name.
func (q *inquiry) storedUnderID(id string) bool {
	only := []string{id}
	return slices.Equal(q.names.Stored(calls.Network, only), only)
}

// readLinks visits a block for each of the nodes.
func (q *inquiry) readLinks(ids []string, selection *messages.Selection, visit func([]*messages.Links) error) error {
	request := &messages.GetLinks{Selection: selection}
	if !q.renamesLinks() {
		return read(q, actors.Each(ids, request), visit)
	}
	side := topology.Side(selection.Side)
	single, several := q.byStoredNames(ids)
	err := read(q, actors.Each(single, request), func(blocks []*messages.Links) error {
		for i, block := range blocks {
			blocks[i] = q.renamed(side, block)
		}
		return visit(blocks)
	})
	for i := 0; i < len(several) && err == nil; i++ {
		var all []*messages.Links
		err = read(q, actors.Each(several[i], request), func(blocks []*messages.Links) error {
			all = append(all, blocks...)
			return nil
		})
		if err == nil {
			err = visit([]*messages.Links{q.renamed(side, all...)})
		}
	}
	return err
}

// byStoredNames returns the names of the nodes that have one, and those of each other node.
func (q *inquiry) byStoredNames(ids []string) (single []string, several [][]string) {
	for i := range ids {
		if stored := q.names.Stored(calls.Network, ids[i:i+1]); len(stored) > 1 {
			several = append(several, stored)
		} else {
			single = append(single, stored...)
		}
	}
	return single, several
}

// renamed joins the blocks of one node.
func (q *inquiry) renamed(side topology.Side, blocks ...*messages.Links) *messages.Links {
	var flows []topology.Flow
	for _, block := range blocks {
		flows = topology.AppendFlows(flows, block, side)
	}
	for i := range flows {
		q.names.RenameLink(&flows[i].Link)
	}
	return topology.LinksOf(flows, side)
}

// readCounted visits each caller's counted links. Where two names are one node, two observers may have given one of them
// each to the same traffic, so that is counted after the names are joined.
func (q *inquiry) readCounted(callers []string, request *messages.GetCounted, visit func([]*messages.Links) error) error {
	if !q.renamesLinks() {
		return read(q, actors.Each(callers, request), visit)
	}
	request.Callees = q.names.Stored(calls.Network, request.Callees)
	var unrenamed, again []string
	for _, id := range callers {
		if q.storedUnderID(id) {
			unrenamed = append(unrenamed, id)
		} else {
			again = append(again, id)
		}
	}
	err := read(q, actors.Each(unrenamed, request), func(blocks []*messages.Links) error {
		return visit(slices.DeleteFunc(blocks, func(block *messages.Links) bool {
			for flow := range topology.Flows(block, topology.Out) {
				if q.names.RenameLink(&flow.Link) {
					again = append(again, flow.Caller.Node())
					return true
				}
			}
			return false
		}))
	})
	if err != nil {
		return err
	}
	detail := topology.Detail{Places: request.Places, Addresses: request.Addresses}
	return q.readLinks(again, request.Selection, func(blocks []*messages.Links) error {
		for i, block := range blocks {
			blocks[i] = topology.CountedLinks(topology.AppendFlows(nil, block, topology.Out), detail)
		}
		return visit(blocks)
	})
}

// addRenamedPeers gives a level's peers their ids, and adds those that its nodes have under other names.
func (q *inquiry) addRenamedPeers(level []*messages.Peers, asked []cluster.Call) error {
	var more []cluster.Call
	var places []int
	for i, call := range asked {
		level[i] = q.withPeers(&messages.Peers{Properties: level[i].GetProperties()}, level[i])
		for _, stored := range q.names.Stored(calls.Network, []string{call.Identity}) {
			if stored != call.Identity {
				more = append(more, cluster.Call{Identity: stored, Message: call.Message})
				places = append(places, i)
			}
		}
	}
	return read(q, more, func(replies []*messages.Peers) error {
		for n, peers := range replies {
			q.withPeers(level[places[n]], peers)
		}
		places = places[len(replies):]
		return nil
	})
}

func (q *inquiry) withPeers(all, more *messages.Peers) *messages.Peers {
	add := func(ids, stored []string) []string {
		for _, peer := range stored {
			ids = append(ids, string(q.names.OnNetwork(topology.Endpoint(peer))))
		}
		return ids
	}
	all.Certain = add(all.Certain, more.GetCertain())
	all.Inferred = add(all.Inferred, more.GetInferred())
	all.Monitoring = add(all.Monitoring, more.GetMonitoring())
	return all
}
