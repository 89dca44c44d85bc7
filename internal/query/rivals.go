package query

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

var renamedBetweenEnds = servicemap.Uncertainty{
	About: servicemap.AboutCounts, Reason: "renamed_between_ends",
	Text: "the inventory gave an address another name or zone, and connections whose ends were read before and after " +
		"that may count under both",
}

// rivals finds the nodes of the range that have had an address in common: by an edit of the inventory, or because that
// overruled a name which records carry. Names that are joined are no rivals.
func (q *inquiry) rivals() (topology.Rivals, error) {
	pairs, err := q.sharersOfAddresses()
	if len(pairs) == 0 || err != nil {
		return nil, err
	}
	nodes, err := q.nodesOf(calls.Network, q.Span)
	if err != nil {
		return nil, err
	}
	rivals := topology.Rivals{}
	for _, pair := range pairs {
		var ids []string
		for _, stored := range pair {
			if kind, listed := nodes[stored]; listed {
				ids = append(ids, q.names.OnNetwork(topology.NewEndpoint(kind, stored, "", "")).Name())
			}
		}
		if len(ids) == 2 && (ids[0] != ids[1] || pair[0] == pair[1]) {
			rivals.Add(ids[0], ids[1])
		}
	}
	return rivals, nil
}

func (q *inquiry) sharersOfAddresses() (pairs [][2]string, err error) {
	known := q.env.Directory.Inventory()
	if !q.layers[calls.Network].live || len(known.Services()) == 0 {
		return nil, nil
	}
	for _, handover := range known.Handovers() {
		// Other members take up an edit a little later.
		if q.Span.From <= topology.WindowAt(handover.Time)+1 {
			pairs = append(pairs, [2]string{handover.From, handover.To})
		}
	}
	bindings, err := q.bindingsOf(calls.Network, q.Span)
	for _, binding := range bindings {
		if binding.Relation == calls.Overrules {
			pairs = append(pairs, [2]string{binding.Name, binding.Service})
		}
	}
	return pairs, err
}

// markDoubled marks the edges whose traffic may count again under a rival. That takes the sums of both ends, which
// counted links lack, so the callers in question are read once more.
func (l *edgeList) markDoubled(view topology.View) error {
	if len(l.rivalled) == 0 {
		return nil
	}
	var flows []topology.Flow
	err := l.q.readLinks(l.rivalledCallers(), l.q.selection(topology.Out, view), func(blocks []*messages.Links) error {
		for _, block := range blocks {
			flows = topology.AppendFlows(flows, block, topology.Out)
		}
		return nil
	})
	doubled := l.rivals.Doubled(flows)
	marked := map[[2]string]bool{}
	for _, link := range l.rivalled {
		if doubled(link.Link) {
			marked[[2]string{link.Source, link.Target}] = true
		}
	}
	for i := range l.edges {
		if edge := &l.edges[i]; marked[[2]string{edge.Source, edge.Target}] {
			edge.Uncertain = append(edge.Uncertain, renamedBetweenEnds)
		}
	}
	return err
}

func (l *edgeList) rivalledCallers() []string {
	callers := map[string]bool{}
	for _, link := range l.rivalled {
		callers[link.Caller.Node()] = true
		for _, rival := range l.rivals[link.Caller.Node()] {
			callers[rival] = true
		}
	}
	return slices.Sorted(maps.Keys(callers))
}
