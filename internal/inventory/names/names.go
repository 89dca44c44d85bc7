// Package names matches the names that the layers and the inventory give to one service.
package names

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

// Names gives one node to one service, whatever each layer calls it. The network layer's nodes keep their ids.
// It is safe for concurrent use.
type Names struct {
	nodes map[string]topology.Endpoint
	// stored holds, by id, the names under which each layer keeps a node.
	stored [calls.Layers]map[string][]string
}

// Len counts the entries of its maps.
func (n *Names) Len() int {
	entries := len(n.nodes)
	for _, stored := range n.stored {
		entries += len(stored)
	}
	return entries
}

// New matches the names that the call layers have seen with the inventory, the network layer and each other.
func New(declared *inventory.Inventory, seen [calls.Layers]map[string]topology.Kind) *Names {
	m := newMatcher(declared, seen)
	names := &Names{nodes: map[string]topology.Endpoint{}}
	kinds := map[string]topology.Kind{}
	ids := map[string]string{}
	for name, kind := range m.called {
		ids[name] = m.id(name, kind)
		calls.NoteKind(kinds, topology.NewEndpoint(kind, ids[name], "", ""))
	}
	for name, id := range ids {
		kind := kinds[id]
		if service := declared.Service(id); service != nil {
			kind = service.Kind
		} else if onNetwork, found := seen[calls.Network][id]; found && onNetwork != topology.Service {
			kind = onNetwork
		}
		node := topology.NewEndpoint(kind, id, "", "")
		names.nodes[name] = node
		names.nodes[id] = node
	}
	for _, layer := range calls.CallLayers() {
		names.stored[layer] = make(map[string][]string, len(seen[layer]))
		for name := range seen[layer] {
			names.stored[layer][ids[name]] = append(names.stored[layer][ids[name]], name)
		}
	}
	return names
}

// Node returns the node that an end of a stored call belongs to.
func (n *Names) Node(stored topology.Endpoint) topology.Endpoint {
	if node, found := n.nodes[stored.Name()]; found && stored.Kind() != topology.Internet {
		return node
	}
	return stored
}

// ID returns the id of the node that a call layer knows by a name.
func (n *Names) ID(name string) string {
	return n.Node(topology.NewEndpoint(topology.Service, name, "", "")).Name()
}

// Rename gives a key the nodes that its ends belong to.
func (n *Names) Rename(key calls.Key) calls.Key {
	key.Caller = n.Node(key.Caller)
	key.Callee = n.Node(key.Callee)
	return key
}

// Stored lists the names under which a layer keeps the calls of these nodes.
func (n *Names) Stored(layer calls.Layer, ids []string) (names []string) {
	for _, id := range ids {
		names = append(names, n.stored[layer][id]...)
	}
	return names
}

// AddNodes adds a layer's nodes to the kinds.
func (n *Names) AddNodes(layer calls.Layer, kinds map[string]topology.Kind) {
	for id := range n.stored[layer] {
		kinds[id] = n.nodes[id].Kind()
	}
}

// Has reports whether a call layer has any node.
func (n *Names) Has(layer calls.Layer) bool { return len(n.stored[layer]) > 0 }
