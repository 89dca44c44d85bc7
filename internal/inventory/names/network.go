package names

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// OnNetwork returns the endpoint that one in a stored link stands for.
func (n *Names) OnNetwork(stored topology.Endpoint) topology.Endpoint {
	found, renamed := n.network[stored.Name()]
	if !renamed || stored.Kind() == topology.Internet {
		return stored
	}
	zone, network := stored.Place()
	return topology.NewEndpoint(n.kinds[found.id], found.id, zone, network)
}

// RenameLink gives a link the ids of its nodes, and reports whether that changed it.
func (n *Names) RenameLink(link *topology.Link) bool {
	before := *link
	link.Caller = n.OnNetwork(link.Caller)
	link.Callee = n.OnNetwork(link.Callee)
	link.Via = ""
	for _, name := range before.Via.Names() {
		if found, renamed := n.network[name]; renamed {
			name = found.id
		}
		link.Via = link.Via.Then(name)
	}
	return *link != before
}

// RenameNodes gives the network layer's nodes their ids.
func (n *Names) RenameNodes(kinds map[string]topology.Kind) {
	for stored, found := range n.network {
		if _, listed := kinds[stored]; listed {
			delete(kinds, stored)
			kinds[found.id] = n.kinds[found.id]
		}
	}
}
