package inventory

import (
	"iter"
	"net/netip"
)

// Guests returns who held single ports of an address at a time, as a record's source would find them, and until when
// both that answer and Lookup's hold.
func (inv *Inventory) Guests(addr netip.Addr, network string, at int64) (guests map[uint16]*Holder, until int64) {
	machine, _, until := inv.Lookup(addr, network, at)
	if (machine == nil || !machine.Shared) && !inv.HasPorts(addr) {
		return nil, until
	}
	if machine != nil && machine.Network != "" {
		network = machine.Network
	}
	guests = map[uint16]*Holder{}
	for port, claims := range inv.claimsOnPorts(addr) {
		if guest := inv.LookupPort(netip.AddrPortFrom(addr, port), network, at); guest != nil {
			guests[port] = guest
		}
		for _, c := range claims {
			until = min(until, c.nextChange(at))
		}
	}
	return guests, until
}

func (s span) nextChange(at int64) int64 {
	switch {
	case at < s.from:
		return s.from
	case at < s.until:
		return s.until
	}
	return always().until
}

// claimsOnPorts may yield a port more than once.
func (inv *Inventory) claimsOnPorts(addr netip.Addr) iter.Seq2[uint16, []claim] {
	return func(yield func(uint16, []claim) bool) {
		for _, bits := range inv.ports.lengths {
			prefix, _ := addr.Prefix(bits)
			for _, port := range inv.ports.numbers[prefix] {
				if !yield(port, inv.ports.claims[listener{prefix, port}]) {
					return
				}
			}
		}
		if inv.sockets == nil {
			return
		}
		shard, _ := locate(netip.AddrPortFrom(addr, 0))
		for _, entry := range inv.sockets[shard].slots {
			if entry.socket.Addr() == addr && entry.socket.Port() != 0 && !yield(entry.socket.Port(), entry.claims) {
				return
			}
		}
	}
}
