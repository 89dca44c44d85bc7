package ledger

import "net/netip"

// Host is what the machine knows beyond the packets, at one moment. The functions are called only when needed.
type Host struct {
	// Addresses are the machine's own, and Broadcasts those of its subnets.
	Addresses, Broadcasts map[netip.Addr]bool
	// Guests holds the indexes of interfaces that lead to containers or virtual machines.
	Guests map[int]bool
	// Tunnels holds the UDP ports that carry packets which are counted on a tunnel's own interface.
	Tunnels map[uint16]bool
	// Ephemeral is the first and last port that the kernel gives to callers.
	Ephemeral [2]uint16
	// Sockets lists a protocol's sockets: for TCP, the listening ones. It returns nil if it cannot.
	Sockets func(protocol uint8) Sockets
	// Translations visits the connections whose addresses or ports the machine rewrites.
	Translations func(visit func(Translation))
	// Processes is nil where they are not named, and Hosts where DNS answers are not read.
	Processes Processes
	Hosts     Hosts
}

// Sockets tells for each bound address, which may be the unspecified one, whether it takes traffic from anyone.
type Sockets map[netip.AddrPort]bool

// at returns whether a socket is bound to the address, and whether it takes traffic from anyone.
func (s Sockets) at(end netip.AddrPort) (bound, open bool) {
	for _, address := range []netip.Addr{end.Addr(), netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		if address == netip.IPv4Unspecified() && !end.Addr().Is4() {
			continue
		}
		anyone, found := s[netip.AddrPortFrom(address, end.Port())]
		bound = bound || found
		open = open || anyone
	}
	return bound, open
}

// Translation is a connection in which Caller called Dialled, and Callee was called by Source.
type Translation struct {
	Caller, Dialled, Source, Callee netip.AddrPort
	Protocol                        uint8
}

// legs lists the callers and callees that the packets can name: before, amid and after the rewriting.
func (t *Translation) legs() [3][2]netip.AddrPort {
	return [3][2]netip.AddrPort{{t.Caller, t.Dialled}, {t.Caller, t.Callee}, {t.Source, t.Callee}}
}

func (h *Host) holds(address netip.Addr) bool { return h.Addresses[address] || address.IsLoopback() }

func (h *Host) ephemeral(end netip.AddrPort) bool {
	return h.Ephemeral[0] <= end.Port() && end.Port() <= h.Ephemeral[1]
}

// noise reports whether packets belong to no call between two services.
func (h *Host) noise(t *Tuple) bool {
	for _, end := range t.Ends {
		if h.Broadcasts[end.Addr()] || t.Protocol == UDP && h.Tunnels[end.Port()] {
			return true
		}
	}
	return false
}

// seat returns 0 if this machine is or houses the caller, and otherwise 1 if the callee. A server adds up each end by
// itself, so calls that stay inside a machine must all stand at the same one. It also reports whether that end is a
// container or a virtual machine, which may have an agent of its own.
func (h *Host) seat(s *Sighting, caller int) (seat int8, guest bool) {
	for seat, i := range [2]int{caller, 1 - caller} {
		if h.holds(s.Ends[i].Addr()) {
			return int8(seat), false
		}
		if h.Guests[s.Sent[i].ArrivedOn] {
			return int8(seat), true
		}
	}
	return neither, false
}
