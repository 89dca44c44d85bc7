// Package names matches the names that the layers and the inventory give to one service. docs/names.md has the rules.
package names

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

// Seen is what is known of the names in some periods.
type Seen struct {
	Inventory *inventory.Inventory
	Span      topology.Range
	// Nodes holds the kind of each stored name. The bindings are also those of the period on either side.
	Nodes    [calls.Layers]map[string]topology.Kind
	Bindings [calls.Layers][]calls.Binding
	// Untraced holds the Suspects whose calls were found to go to a service that sends no spans.
	Untraced []string
}

// Names gives one node to one service, whatever each layer calls it. Its zero value changes no name in
// flow records, and has no calls. It is safe for concurrent use.
type Names struct {
	// matches is by the call layers' names, and network by those in flow records that are not their node's id.
	matches, network map[string]match
	kinds            map[string]topology.Kind
	// stored holds, by id, the names under which each layer keeps a node. The network layer's leave out the id itself.
	stored   [calls.Layers]map[string][]string
	suspects []string
	described
}

// Len counts the entries of its maps.
func (n *Names) Len() int { return 3*len(n.matches) + 2*len(n.network) + len(n.kinds) }

// New matches the names that the layers have seen with the inventory and each other.
func New(seen *Seen) *Names {
	m := newMatcher(seen)
	n := &Names{matches: m.ids, network: m.network, kinds: map[string]topology.Kind{}, suspects: suspectsIn(m.ids)}
	n.stored[calls.Network] = map[string][]string{}
	for stored, found := range n.network {
		n.stored[calls.Network][found.id] = append(n.stored[calls.Network][found.id], stored)
	}
	for _, layer := range calls.CallLayers() {
		n.stored[layer] = make(map[string][]string, len(seen.Nodes[layer]))
		for stored := range seen.Nodes[layer] {
			if id := n.matches[stored].id; id != "" {
				n.stored[layer][id] = append(n.stored[layer][id], stored)
			}
		}
	}
	n.decideKinds(seen, m.kinds)
	n.describe(seen)
	return n
}

func (n *Names) decideKinds(seen *Seen, called map[string]topology.Kind) {
	for stored, found := range n.matches {
		kind := called[stored]
		if found.answered() && kind != topology.Database || kind == topology.Address && found.how == ByDNS {
			kind = topology.Service
		}
		if topology.IsMeshGateway(found.id) {
			kind = topology.APIGateway
		}
		calls.NoteKind(n.kinds, topology.NewEndpoint(kind, found.id, "", ""))
	}
	for stored, found := range n.network {
		kind := seen.Nodes[calls.Network][stored]
		if _, known := n.kinds[found.id]; !known || kind != topology.Service && kind != topology.Address {
			n.kinds[found.id] = kind
		}
		if n.kinds[found.id] == topology.Address {
			n.kinds[found.id] = topology.Service
		}
	}
	for id := range n.kinds {
		if onNetwork, found := seen.Nodes[calls.Network][id]; found && onNetwork != topology.Service {
			n.kinds[id] = onNetwork
		}
		if service := seen.Inventory.Service(id); service != nil && (service.Kind != topology.Service || !tells(n.kinds[id])) {
			n.kinds[id] = service.Kind
		}
	}
}

// tells reports whether a kind says more than that of a row which gives none.
func tells(kind topology.Kind) bool {
	return kind == topology.Database || kind == topology.Queue || kind.Intermediary()
}

// Node returns the node that an end of a stored call belongs to. It is empty for a name that is none, and for one that is newer
// than the list: that has not been matched, and would show as a node of its own until the next question.
func (n *Names) Node(stored topology.Endpoint) topology.Endpoint {
	if stored.Kind() == topology.Internet {
		return stored
	}
	id := n.matches[stored.Name()].id
	return endpointOf(n.kinds[id], id)
}

func endpointOf(kind topology.Kind, id string) topology.Endpoint {
	if id == "" {
		return ""
	}
	return topology.NewEndpoint(kind, id, "", "")
}

// ID returns the id of the node that a layer keeps under a name.
func (n *Names) ID(stored string) string {
	if found, known := n.matches[stored]; known {
		return found.id
	}
	if found, known := n.network[stored]; known {
		return found.id
	}
	name := calls.ParseMention(stored)
	if name.Way == calls.Sidecar { // a gateway that was only passed through
		return inNamespace(name.Namespace, name.Name)
	}
	return name.Name
}

// Kind returns what the layers show a node to be.
func (n *Names) Kind(id string) topology.Kind { return n.kinds[id] }

// Meant returns the id of a node that an input calls by a name, or else the name.
func (n *Names) Meant(name string) string {
	meant := ""
	for _, matches := range []map[string]match{n.matches, n.network} {
		for stored, found := range matches {
			if calls.ParseMention(stored).Name == name && found.id != "" && (meant == "" || found.id < meant) {
				meant = found.id
			}
		}
	}
	return cmp.Or(meant, name)
}

// Rename gives a key the nodes that its ends belong to, and reports whether it is then a call between nodes.
func (n *Names) Rename(key calls.Key) (calls.Key, bool) {
	stored := key
	key.Caller = n.Node(key.Caller)
	key.Callee = n.Node(key.Callee)
	key.Presumed = key.Inferred && n.matches[stored.Callee.Name()].presumed
	if key.Via != "" {
		key.Via = n.ID(key.Via)
	}
	if key.Caller == "" || key.Callee == "" || key.Side.IsRemark() || n.IsHop(stored) {
		return key, false
	}
	// Between two names of one node, as between a service and its sidecar, there is no call.
	written := func(end topology.Endpoint) string { return calls.ParseMention(end.Name()).Name }
	return key, key.Caller != key.Callee || written(stored.Caller) == written(stored.Callee)
}

// Stored lists the names under which a layer keeps the traffic of these nodes.
func (n *Names) Stored(layer calls.Layer, ids []string) (names []string) {
	for _, id := range ids {
		if _, renamed := n.network[id]; layer == calls.Network && !renamed {
			names = append(names, id)
		}
		names = append(names, n.stored[layer][id]...)
	}
	return names
}

// AddNodes adds a call layer's nodes to the kinds.
func (n *Names) AddNodes(layer calls.Layer, kinds map[string]topology.Kind) {
	for id := range n.stored[layer] {
		kinds[id] = n.kinds[id]
	}
}

// Has reports whether a layer has a node under a name that was matched.
func (n *Names) Has(layer calls.Layer) bool { return len(n.stored[layer]) > 0 }

// Join is another name of a node, and why it is one.
type Join struct {
	Name  calls.Mention
	Layer calls.Layer
	Rule  Rule
	// Several holds the services that answered for a name which is left as a node for that reason.
	Several []string
}

// Joins lists the names of a node that say more than its id.
func (n *Names) Joins(id string) (joins []Join) {
	for layer := range calls.Layer(calls.Layers) {
		for _, stored := range slices.Sorted(slices.Values(n.stored[layer][id])) {
			found := n.matches[stored]
			if layer == calls.Network {
				found = n.network[stored]
			}
			name := calls.ParseMention(stored)
			if same := name.Name == id || name.Name == n.Base(id); found.how != "" && !same || len(found.several) > 0 {
				joins = append(joins, Join{name, layer, found.how, found.several})
			}
		}
	}
	return joins
}
