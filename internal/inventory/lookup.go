package inventory

import (
	"net/netip"
	"slices"
	"sort"
)

// Lookup returns who held addr at a time in Unix seconds, seen from a network (which may be empty), or nil.
// The same answer, nil included, holds throughout [from, until).
func (inv *Inventory) Lookup(addr netip.Addr, network string, at int64) (holder *Holder, from, until int64) {
	addr = addr.Unmap()
	s := search{at: at, valid: always()}
	asked := noNetwork
	known := true
	if network != "" {
		asked, known = inv.networks[network]
	}
	// Claims in other networks, each on that network's longest prefix.
	foreign := make([]*claim, 0, 4)
	var own *claim
	for _, bits := range inv.lengthsFor(addr) {
		claims := inv.claimsOn(addr, bits)
		if asked != noNetwork {
			own = s.current(inNetwork(claims, asked))
		}
		if own == nil {
			own = s.current(inNetwork(claims, noNetwork))
		}
		if own != nil {
			break
		}
		if len(claims) > 0 && known && (asked == noNetwork || !inv.holdsNear(asked, addr)) {
			foreign = s.appendForeign(foreign, claims)
		}
	}
	return inv.choose(own, foreign, asked), s.valid.from, s.valid.until
}

// choose prefers foreign claims, which are on longer prefixes than own, but never picks among rivals.
func (inv *Inventory) choose(own *claim, foreign []*claim, asked networkID) *Holder {
	switch {
	case len(foreign) == 1:
		return &inv.holders[foreign[0].holder]
	case len(foreign) > 1:
		service := inv.anywhere[foreign[0].holder]
		rival := func(c *claim) bool { return inv.anywhere[c.holder] != service }
		if asked != noNetwork || slices.ContainsFunc(foreign, rival) {
			return nil
		}
		return &inv.holders[service]
	case own != nil:
		return &inv.holders[own.holder]
	}
	return nil
}

// holdsNear reports whether a network has addresses round addr, so that addr is likelier its own than a peer's.
func (inv *Inventory) holdsNear(network networkID, addr netip.Addr) bool {
	if _, found := inv.blocks[blockOf(network, addr, blockBits(addr))]; found {
		return true
	}
	return slices.ContainsFunc(inv.lengthsFor(addr), func(bits uint8) bool {
		if bits >= blockBits(addr) {
			return false
		}
		_, found := inv.blocks[blockOf(network, addr, bits)]
		return found
	})
}

// search narrows valid to the span in which nothing that it looked at changes.
type search struct {
	at    int64
	valid span
}

// current returns the claim in force among those of one prefix and network.
func (s *search) current(timeline []claim) *claim {
	if len(timeline) == 0 {
		return nil
	}
	i := 0
	if len(timeline) > 1 {
		i = max(0, sort.Search(len(timeline), func(i int) bool { return timeline[i].from > s.at })-1)
	}
	c := &timeline[i]
	switch {
	case s.at < c.from:
		s.narrow(s.valid.from, c.from)
	case s.at < c.until:
		s.narrow(c.from, c.until)
		return c
	case i+1 < len(timeline):
		s.narrow(c.until, timeline[i+1].from)
	default:
		s.narrow(c.until, s.valid.until)
	}
	return nil
}

func (s *search) narrow(from, until int64) {
	s.valid = span{max(s.valid.from, from), min(s.valid.until, until)}
}

// appendForeign adds the claims in force of the networks that found lacks.
func (s *search) appendForeign(found []*claim, claims []claim) []*claim {
	longer := len(found)
	for len(claims) > 0 {
		network := claims[0].network
		timeline := inNetwork(claims, network)
		claims = claims[len(timeline):]
		if slices.ContainsFunc(found[:longer], func(c *claim) bool { return c.network == network }) {
			continue
		}
		if c := s.current(timeline); c != nil {
			found = append(found, c)
		}
	}
	return found
}

func inNetwork(claims []claim, network networkID) []claim {
	if len(claims) == 0 || claims[0].network > network || claims[len(claims)-1].network < network {
		return nil
	}
	if claims[0].network == claims[len(claims)-1].network {
		return claims
	}
	claims = claims[sort.Search(len(claims), func(i int) bool { return claims[i].network >= network }):]
	return claims[:sort.Search(len(claims), func(i int) bool { return claims[i].network > network })]
}
