// Package fact is the form to which Kubernetes and Consul are reduced: small statements, each true for a time.
package fact

import (
	"math"
	"net/netip"
	"strings"
	"unique"
)

// Role says what a statement is about. The values are stored.
type Role uint8

// The roles up to Registered are holdings of an address, or of one port of it. Where they clash, the earlier role wins.
const (
	// Pod has, in Value, the id of its machine, if it has an address of its own.
	Pod Role = iota
	ClusterIP
	// Node is a machine whose ports may be held by others.
	Node
	// Exposed is a further address of a Kubernetes Service, which several may share.
	Exposed
	// Endpoint is an address behind a Kubernetes Service that is no known pod's.
	Endpoint
	// Host is as Node, and Registered is an instance of a service, both in Consul.
	Host
	Registered

	// Route leads from Port to the service in Value.
	Route
	// Listens declares Port.
	Listens
	// Alias is another name, in Value.
	Alias
	// Property has a Name and a Value.
	Property
	// Labels holds, in Value, the Kubernetes labels of a workload's pods, as KEY=VALUE,KEY=VALUE.
	Labels
)

// Holds reports whether the role is a holding.
func (r Role) Holds() bool { return r <= Registered }

// Shared reports whether others may hold single ports of an address that is held in this role.
func (r Role) Shared() bool { return r == Node || r == Exposed || r == Host }

// Balances reports whether only a Kubernetes Service has this role.
func (r Role) Balances() bool { return r == ClusterIP || r == Exposed || r == Route }

// Health is the property that is never kept once its source stops stating it.
const Health = "health"

// ServiceAccount is the property that holds a workload's account, within its namespace.
const ServiceAccount = "service_account"

// Forever is the Until of a fact that still holds.
const Forever = math.MaxInt64

// Statement is the part that many facts have in common.
type Statement struct {
	// Source names the live source. It is empty for a file.
	Source  string
	Service string
	Role    Role
	// Port is zero in a holding of a whole address.
	Port          uint16
	Zone, Network string
	Name, Value   string
}

// Fact is a statement that was true in [From, Until), in Unix seconds.
type Fact struct {
	What unique.Handle[Statement]
	// Address is set in a holding.
	Address     netip.Addr
	From, Until int64
	// Guessed is set where the source does not know From. It is then zero, until the history gives it a value.
	Guessed bool
}

// Always returns a fact that holds now, since a time that is not known.
func (s Statement) Always() Fact { return s.Held(netip.Addr{}, 0) }

// Held returns a holding that has not ended. A start that is not after 1970 is not known.
func (s Statement) Held(address netip.Addr, from int64) Fact {
	return Fact{What: unique.Make(s), Address: address, From: max(from, 0), Until: Forever, Guessed: from <= 0}
}

// Open reports whether the fact still holds.
func (f Fact) Open() bool { return f.Until == Forever }

// Same reports whether two facts are one, whatever is known of their ends.
func (f Fact) Same(other Fact) bool {
	return f.What == other.What && f.From == other.From && f.Address == other.Address
}

// NodeName is the id of a machine.
func NodeName(name string) string { return "node/" + name }

// IsMachine reports whether an id is one that NodeName gives.
func IsMachine(id string) bool { return strings.HasPrefix(id, NodeName("")) }

// PropertyLabels lists the labels and tags that become properties.
func PropertyLabels() []string { return []string{"owner", "team", "tier", "domain", "environment"} }

// ParseAddress refuses what identifies nobody, such as a host name, a redacted value or a loopback address.
func ParseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	address = address.Unmap().WithZone("")
	return address, err == nil && !address.IsUnspecified() && !address.IsLoopback()
}
