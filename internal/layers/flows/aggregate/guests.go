package aggregate

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// OnPort returns who held one port of an address, at the times when that was not simply the address's holder.
func OnPort(holders *messages.Holders, port uint32) Timeline {
	i, found := slices.BinarySearchFunc(holders.GetGuests(), port, func(g *messages.Guests, port uint32) int {
		return cmp.Compare(g.Port, port)
	})
	if !found {
		return nil
	}
	return holders.Guests[i].Tenures
}

// SameHolders reports whether two decisions say the same of an address and of all its ports, in a stretch.
func SameHolders(a, b *messages.Holders, s topology.Stretch) bool {
	for _, guests := range slices.Concat(a.GetGuests(), b.GetGuests()) {
		if !OnPort(a, guests.Port).Agrees(OnPort(b, guests.Port), s) {
			return false
		}
	}
	return Timeline(a.GetTenures()).Agrees(b.GetTenures(), s)
}

// holderOf returns the one tenure that covers a stretch: that of the port's guest, or else the address's.
func holderOf(holders *messages.Holders, port uint16, when topology.Stretch) *messages.Tenure {
	if guest := OnPort(holders, uint32(port)).Throughout(when); guest != nil {
		return guest
	}
	return Timeline(holders.GetTenures()).Throughout(when)
}

func countTenures(holders *messages.Holders) int {
	count := len(holders.GetTenures())
	for _, guests := range holders.GetGuests() {
		count += len(guests.Tenures)
	}
	return count
}

// callersPort is zero if the row's records have several.
func (r *Row) callersPort() uint16 {
	switch {
	case r.Basis == topology.ByFirstSender:
		return r.Port
	case r.Least == r.Greatest:
		return r.Least
	}
	return 0
}
