package decide

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// The subject is an observer. These are the tags.
const (
	// holding is an address, a, that a source found it to hold.
	holding = iota
	// sightedWithOne and sightedWithSeveral are sightings, with their addresses in a and b. The tag says whether the log
	// may show the observer under several addresses. The answer is a topology.Seat, and AtEither leaves it open.
	sightedWithOne
	sightedWithSeveral
)

// claimed is added to a seat at the one address common to the sightings of an observer that may hold several. That
// proves nothing: a host that calls one peer from two addresses logs the same as that peer.
const claimed = 1 << 8

// present is the value of a fact that says all by its key.
const present = 1

func (c *consultation) askObservers(e *evidence) error {
	s := c.step(Observers, len(e.sightings)+len(e.holdings))
	subject := func(observer uint64) uint64 { return topology.Mix(topology.AsNamed(observer), 0) }
	for i := range e.sightings {
		seen := &e.sightings[i]
		f := seen.fact(sightedWithOne+bit(topology.MayHoldSeveral(seen.Observer)), seen.Addresses[0], seen.Addresses[1], 0)
		s.tell(subject(seen.Observer), &f)
	}
	for _, h := range e.holdings {
		f := nobody.fact(holding, h.Address, 0, present)
		s.tell(subject(h.Observer), &f)
	}
	if err := s.send(); err != nil {
		return err
	}
	for i := range e.sightings {
		e.sightings[i].own = topology.Seat(s.answer(i) &^ claimed)
		e.sightings[i].claimed = s.answer(i)&claimed != 0
	}
	return c.askSeats(e)
}

func decideObserver(h *horizon) {
	var holdings []dated
	for run := range topology.Runs(h.facts, func(a, b dated) bool { return a.tag == b.tag }) {
		switch {
		case run[0].tag == holding:
			holdings = run
		case len(holdings) == 0:
			seatAtCommonAddress(h, run)
		case run[0].tag == sightedWithOne:
			first := slices.MinFunc(holdings, func(a, b dated) int { return int(a.period) - int(b.period) })
			seatAt(h, run, first.a, 0)
		default:
			seatAtOwnAddresses(h, run, holdings)
		}
	}
}

func addressesOf(f dated) [2]uint64 { return [2]uint64{f.a, f.b} }

func seatAt(h *horizon, sightings []dated, address uint64, flags uint32) {
	seats := [...]topology.Seat{topology.Between, topology.AtFirst, topology.AtSecond}
	for _, f := range sightings {
		h.answer(f, uint32(seats[1+topology.Which(addressesOf(f), address)])|flags)
	}
}

func seatAtCommonAddress(h *horizon, sightings []dated) {
	common := make([]uint64, 0, 2)
	for _, address := range addressesOf(sightings[0]) {
		if !slices.ContainsFunc(sightings, func(f dated) bool { return topology.Which(addressesOf(f), address) < 0 }) {
			common = append(common, address)
		}
	}
	if len(common) == 1 {
		seatAt(h, sightings, common[0], claimed*bit(sightings[0].tag == sightedWithSeveral))
		return
	}
	for _, f := range sightings {
		h.answer(f, uint32(topology.AtEither))
	}
}

// seatAtOwnAddresses seats the sightings with an address that other records of the observer name as its own.
func seatAtOwnAddresses(h *horizon, sightings, holdings []dated) {
	own := make(map[uint64]bool, len(holdings))
	for _, f := range holdings {
		own[anyHolder(f.a)] = true
	}
	for _, f := range sightings {
		seat := topology.AtEither
		if own[anyHolder(f.a)] {
			seat = topology.AtFirst
		} else if own[anyHolder(f.b)] {
			seat = topology.AtSecond
		}
		h.answer(f, uint32(seat))
	}
}

func anyHolder(held uint64) uint64 { return topology.HeldAddress(held, 0) }
