// Package inventory says which service held an address, in which network and at what time.
package inventory

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/topology"
)

// Inventory is immutable and safe for concurrent use. Callers must not change anything that it returns.
type Inventory struct {
	index
	holders []Holder
	// anywhere gives, for each holder, the holder of the same service that has no zone or network.
	anywhere []uint32
	networks map[string]networkID
	blocks   map[block]struct{}
	// observers is nil unless knowing a record's network can change an answer.
	observers map[uint64]string
	services  []*Service
}

// Holder is a service in one zone and network. Within an inventory, equal holders are one pointer.
type Holder struct {
	Service       string
	Kind          topology.Kind
	Zone, Network string
	// Ports are all that the service is declared to listen on, sorted.
	Ports []uint16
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
	slices.Sort(names)
	return slices.Compact(names)
}
