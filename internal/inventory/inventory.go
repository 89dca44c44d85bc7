// Package inventory says which service held an address, in which network and at what time.
package inventory

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/backstage"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/messages"
)

// Inventory is immutable and safe for concurrent use. Callers must not change anything that it returns.
type Inventory struct {
	index
	ports   writtenPorts
	holders []Holder
	// anywhere gives, for each holder, the holder of the same service that has no zone or network.
	anywhere []uint32
	networks map[string]networkID
	blocks   map[block]struct{}
	// observers is nil unless knowing a record's network can change an answer.
	observers map[uint64]string
	services  []*Service
	// interfaces is what observers would hold, and aliases has those that the files give.
	interfaces map[uint64]string
	aliases    map[string]bool
	monitors   map[string]bool
	// corrections gives the name to which each misspelt one was corrected.
	corrections map[string]string
	handovers   []*messages.Handover

	// listed and catalog are from the Kubernetes and Backstage files, which only an Overlay applies.
	listed  []fact.Fact
	catalog *backstage.Catalog
	// The rest is set by an Overlay: the inventory beneath it, and a value that is new whenever the services are.
	files      *Inventory
	described  *byte
	properties map[string]map[string][]string
}

// Holder is a service in one zone and network. Within an inventory, equal holders are one pointer.
type Holder struct {
	Service       string
	Kind          topology.Kind
	Zone, Network string
	// Machine is the id of a pod's Kubernetes node.
	Machine string
	// Ports are all that the service is declared to listen on, sorted.
	Ports []uint16
	// Shared is set on a machine, or a balancer's address, of which LookupPort may give single ports to others.
	Shared bool
}

// Service is all that the inventory says of one node.
type Service struct {
	Name string
	Kind topology.Kind
	// Routes gives the service behind each listener port of an intermediary.
	Routes  map[uint16]string
	Aliases []string
	// Properties holds the sorted values of all the service's rows, zone and network included.
	Properties map[string][]string

	ports         []uint16
	writtenRoutes map[uint16]string
	datedRoutes   map[uint16][]datedRoute
}

// Service returns the service of that name, or nil.
func (inv *Inventory) Service(name string) *Service {
	i, found := slices.BinarySearchFunc(inv.services, name, func(s *Service, name string) int {
		return strings.Compare(s.Name, name)
	})
	if !found {
		return nil
	}
	return inv.services[i]
}

// Services returns every service, sorted by name.
func (inv *Inventory) Services() []*Service { return inv.services }

// Monitors holds the services to which the files give the role monitoring or probe.
func (inv *Inventory) Monitors() map[string]bool { return inv.monitors }

// Properties returns those of each service that has some, and of each Backstage entity that matches no service.
func (inv *Inventory) Properties() map[string]map[string][]string {
	if inv.properties != nil {
		return inv.properties
	}
	return propertiesOf(inv.services)
}

// SameServices reports, where that is cheap to know, that two inventories differ only in who held addresses.
func (inv *Inventory) SameServices(other *Inventory) bool {
	return inv == other || inv.described != nil && inv.described == other.described
}

// NetworkOf returns the network of the interface with that flow.ObserverID.
// It is empty if the interface is unknown, or if no address is ambiguous between networks.
func (inv *Inventory) NetworkOf(observer uint64) string { return inv.observers[observer] }

// HoldersOf returns the sorted names of the services whose addresses include addr, at any time and in any network.
func (inv *Inventory) HoldersOf(addr netip.Addr) []string {
	addr = addr.Unmap()
	var names []string
	for _, bits := range inv.lengthsFor(addr) {
		for _, c := range inv.claimsOn(addr, bits) {
			names = append(names, inv.holders[c.holder].Service)
		}
	}
	if inv.sockets != nil {
		shard, _ := locate(netip.AddrPortFrom(addr, 0))
		for _, entry := range inv.sockets[shard].slots {
			for i := 0; entry.socket.Addr() == addr && i < len(entry.claims); i++ {
				names = append(names, inv.holders[entry.claims[i].holder].Service)
			}
		}
	}
	for at, claims := range inv.ports.claims {
		for i := 0; at.prefix.Contains(addr) && i < len(claims); i++ {
			names = append(names, inv.holders[claims[i].holder].Service)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
