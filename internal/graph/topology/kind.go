// Package topology holds the basic types of the map: time, nodes, links and their counts.
// It has no I/O, clock or goroutine.
package topology

// Kind says what a node is. The values are stored, so new ones go at the end.
type Kind uint8

// The kinds of node.
const (
	Service Kind = iota
	Database
	Queue
	External
	LoadBalancer
	NATGateway
	APIGateway
	Proxy
	TransitGateway
	// Address is a private address that nothing names.
	Address
	// Internet is a public address that nothing names.
	Internet
)

var kindNames = [...]string{
	"service", "database", "queue", "external",
	"load_balancer", "nat_gateway", "api_gateway", "proxy", "transit_gateway",
	"address", "internet",
}

func (k Kind) String() string { return kindNames[k] }

// DeclarableKinds lists the kinds that an inventory may give to a node.
func DeclarableKinds() []Kind {
	return []Kind{Service, Database, Queue, External, LoadBalancer, NATGateway, APIGateway, Proxy, TransitGateway}
}

// Intermediary reports whether nodes of this kind pass calls on for others.
func (k Kind) Intermediary() bool { return k >= LoadBalancer && k <= TransitGateway }

// Forwards reports whether nodes of this kind pass packets on, so that callers address the far end and its own port.
func (k Kind) Forwards() bool { return k == NATGateway || k == TransitGateway }

// Unnamed reports whether nodes of this kind are known only by their address.
func (k Kind) Unnamed() bool { return k == Address || k == Internet }

// NoteKind records the kind of an endpoint's node. Where endpoints differ, the more telling kind wins.
func NoteKind(kinds map[string]Kind, endpoint Endpoint) {
	node := endpoint.Node()
	kind := endpoint.Kind()
	if known, seen := kinds[node]; !seen || kind.rank() > known.rank() {
		kinds[node] = kind
	}
}

func (k Kind) rank() int {
	if k.Unnamed() {
		return -int(k)
	}
	return int(k)
}
