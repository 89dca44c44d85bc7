package calls

import (
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Relation is what a Binding says. The values are stored.
type Relation byte

// The relations.
const (
	// Answers: the service's spans answered a call to the name.
	Answers Relation = 'a'
	// Serves: metrics name the service as the one behind the name.
	Serves Relation = 'm'
	// Beside: the name is that of the service's sidecar.
	Beside Relation = 's'
	// Listens: an agent saw the service answer at the name, which is an address or a loopback port.
	Listens Relation = 'l'
	// Resolves: DNS gave the name an address, which stands in the place of a service.
	Resolves Relation = 'd'
	// Reports: the service sent telemetry of its own, and the name is its Resource.
	Reports Relation = 'r'
	// Houses: the name is an agent on whose machine the service ran.
	Houses Relation = 'h'
	// Overrules: a flow record gave the name to an address that the inventory gives to the service.
	Overrules Relation = 'o'
)

// Binding is something that an input has shown of a name. A period keeps the set of its bindings, so their order and
// number do not matter.
type Binding struct {
	Relation Relation
	// Both are stored names.
	Name, Service string
}

// String returns the stored form.
func (b Binding) String() string { return string(b.Relation) + b.Name + "\x00" + b.Service }

// ParseBinding reads the stored form.
func ParseBinding(stored string) Binding {
	if stored == "" {
		return Binding{}
	}
	name, service, _ := strings.Cut(stored[1:], "\x00")
	return Binding{Relation(stored[0]), name, service}
}

// Key returns the row under which a table counts the calls that showed the binding.
func (b Binding) Key() Key {
	name := Node(topology.Service, b.Name)
	return Key{Caller: name, Callee: Node(topology.Service, b.Service), Protocol: string(b.Relation), Side: Bound}
}

// Binding returns what a row says of names, if it is one that does.
func (k *Key) Binding() (Binding, bool) {
	switch {
	case k.Side == Present:
		return Binding{Reports, k.Protocol, k.Caller.Name()}, true
	case k.Side == Bound && k.Protocol != "":
		return Binding{Relation(k.Protocol[0]), k.Caller.Name(), k.Callee.Name()}, true
	}
	return Binding{}, false
}
