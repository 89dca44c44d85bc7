package inventory

import (
	"fmt"
	"net/netip"
	"slices"
)

// listener is one port of an address, or of each address in a range.
type listener struct {
	prefix netip.Prefix
	port   uint16
}

// writtenPorts holds the rows that give a port.
type writtenPorts struct {
	claims map[listener][]claim
	// numbers lists the ports of each prefix.
	numbers map[netip.Prefix][]uint16
	// lengths are those of the prefixes, the longest first.
	lengths []int
}

func (b *builder) claimPort(at listener, c claim) error {
	p := &b.inv.ports
	if p.claims == nil {
		p.claims = map[listener][]claim{}
		p.numbers = map[netip.Prefix][]uint16{}
	}
	for _, other := range p.claims[at] {
		if other.network == c.network && other.from < c.until && c.from < other.until && b.serviceOf(other) != b.serviceOf(c) {
			return fmt.Errorf("port %d of %s is held by %q here and by %q at %s; tell them apart with from, until or network",
				at.port, at.prefix, b.serviceOf(c).Name, b.serviceOf(other).Name, b.place(other.origin))
		}
	}
	if p.claims[at] == nil {
		p.numbers[at.prefix] = append(p.numbers[at.prefix], at.port)
	}
	p.claims[at] = append(p.claims[at], c)
	if !slices.Contains(p.lengths, at.prefix.Bits()) {
		p.lengths = append(p.lengths, at.prefix.Bits())
		slices.SortFunc(p.lengths, func(a, b int) int { return b - a })
	}
	return nil
}

// HasPorts reports whether a row gives a single port of the address to a service.
func (inv *Inventory) HasPorts(addr netip.Addr) bool {
	return slices.ContainsFunc(inv.ports.lengths, func(bits int) bool {
		prefix, _ := addr.Prefix(bits) // too long for this family gives none
		return inv.ports.numbers[prefix] != nil
	})
}

// LookupPort returns who held one port of an address in a network, or nil if that is whoever held the address.
func (inv *Inventory) LookupPort(socket netip.AddrPort, network string, at int64) *Holder {
	if socket.Port() == 0 {
		return nil
	}
	addr := socket.Addr().Unmap()
	if c := inv.writtenPort(addr, socket.Port(), network, at); c != nil {
		return &inv.holders[c.holder]
	}
	if inv.sockets == nil {
		return nil
	}
	s := search{at: at}
	claims := inv.sockets.claimsOn(addr, socket.Port())
	for _, id := range [...]networkID{inv.networks[network], noNetwork} {
		if c := s.current(inNetwork(claims, id)); c != nil {
			return &inv.holders[c.holder]
		}
	}
	return nil
}

// writtenPort takes a row of some network for a record of none, if no other row has the port.
func (inv *Inventory) writtenPort(addr netip.Addr, port uint16, network string, at int64) *claim {
	for _, bits := range inv.ports.lengths {
		prefix, _ := addr.Prefix(bits)
		claims := inv.ports.claims[listener{prefix, port}]
		var anywhere, foreign *claim
		rivals := false
		for i := range claims {
			switch c := &claims[i]; {
			case at < c.from || at >= c.until:
			case c.network == noNetwork:
				anywhere = c
			case c.network == inv.networks[network]:
				return c
			default:
				rivals = rivals || foreign != nil && inv.anywhere[foreign.holder] != inv.anywhere[c.holder]
				foreign = c
			}
		}
		if anywhere != nil {
			return anywhere
		}
		if foreign != nil && network == "" && !rivals {
			return foreign
		}
	}
	return nil
}

// LookupSocket returns who held an address and port of no known network, or nil.
func (inv *Inventory) LookupSocket(socket netip.AddrPort, at int64) *Holder {
	holder, _, _ := inv.Lookup(socket.Addr(), "", at)
	var network string
	if holder != nil {
		network = holder.Network
	}
	if holder != nil && holder.Shared || inv.HasPorts(socket.Addr()) {
		if guest := inv.LookupPort(socket, network, at); guest != nil {
			return guest
		}
	}
	return holder
}
