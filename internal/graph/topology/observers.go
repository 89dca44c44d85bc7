package topology

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// decideObservers finds the address of each observer that a source left open.
// It is the one common to the observer's records or, failing that, the one of its pair that no other observer holds.
func decideObservers(periods []*Clues, verdict *messages.Verdict) {
	renamed := renamedAddresses(verdict.Holders)
	sightings := sortedSightings(periods, renamed)
	if len(sightings) == 0 {
		return
	}
	var found []Holding
	var open []sighting
	var held []uint64
	for own := range Runs(sightings, func(a, b sighting) bool { return a.observer == b.observer }) {
		if address, known := heldAddress(periods, own); known {
			found = append(found, Holding{Observer: own[0].observer, Address: address})
			for _, s := range own {
				if at := Which(s.addresses, address); at >= 0 {
					held = append(held, s.addresses[at])
				}
			}
		} else {
			open = append(open, own...)
		}
	}

	taken := takenAddresses(periods, held, open, renamed)
	watchers := map[[2]uint64]int{}
	for _, s := range open {
		watchers[s.addresses]++
	}
	var lone []sighting
	for _, s := range open {
		switch first, second := taken[s.addresses[0]], taken[s.addresses[1]]; {
		case first && !second:
			found = append(found, Holding{Observer: s.observer, Address: s.addresses[1]})
		case second && !first:
			found = append(found, Holding{Observer: s.observer, Address: s.addresses[0]})
		case first && second:
			found = append(found, Holding{Observer: s.observer, Address: neitherAddress})
		case watchers[s.addresses] > 1:
			verdict.Rivals = append(verdict.Rivals, s.observer)
		default:
			lone = append(lone, s)
		}
	}
	found = seatByElimination(found, lone, renamed)
	slices.SortFunc(found, Holding.compare)
	for _, holding := range found {
		verdict.Observers = append(verdict.Observers, holding.Observer)
		verdict.Addresses = append(verdict.Addresses, holding.Address)
	}
}

// seatByElimination adds the observers that are left alone with an address once those just found have taken theirs.
func seatByElimination(found []Holding, lone []sighting, renamed blur) []Holding {
	if len(lone) == 0 {
		return found
	}
	taken := make(map[uint64]bool, len(found))
	for _, holding := range found {
		taken[renamed.apply(holding.Address)] = true
	}
	for _, s := range lone {
		if first, second := taken[s.addresses[0]], taken[s.addresses[1]]; first != second {
			found = append(found, Holding{Observer: s.observer, Address: s.addresses[bit(first)]})
		}
	}
	return found
}

// neitherAddress is held by an observer whose two addresses both belong to others, so that it stands between them.
const neitherAddress = 0

// blur lists the held addresses that the records of one holder may give with its name and without.
type blur map[uint64]bool

func renamedAddresses(holders []*messages.Holders) blur {
	renamed := make(blur, len(holders))
	for _, h := range holders {
		renamed[anyHolder(HashAddress(Endpoint(h.Address).Addr(), 0))] = true
	}
	return renamed
}

func (b blur) apply(held uint64) uint64 {
	if b[anyHolder(held)] {
		return anyHolder(held)
	}
	return held
}

func sortedSightings(periods []*Clues, renamed blur) []sighting {
	var sightings []sighting
	for _, clues := range periods {
		for s := range clues.sightings {
			sightings = append(sightings, sighting{s.observer, [2]uint64{renamed.apply(s.addresses[0]), renamed.apply(s.addresses[1])}})
		}
	}
	slices.SortFunc(sightings, func(a, b sighting) int {
		if a.observer != b.observer {
			return cmp.Compare(a.observer, b.observer)
		}
		return slices.Compare(a.addresses[:], b.addresses[:])
	})
	return slices.Compact(sightings)
}

// heldAddress returns what a source learned of the observer of these sightings, or else the one address common to them.
func heldAddress(periods []*Clues, sightings []sighting) (address uint64, known bool) {
	for _, clues := range periods {
		if address, known = clues.holdings[sightings[0].observer]; known {
			return address, true
		}
	}
	common := 0
	for _, candidate := range sightings[0].addresses {
		if !slices.ContainsFunc(sightings, func(s sighting) bool { return Which(s.addresses, candidate) < 0 }) {
			address = candidate
			common++
		}
	}
	return address, common == 1
}

// takenAddresses tells, for each address of an open sighting, whether a known observer holds it.
func takenAddresses(periods []*Clues, held []uint64, open []sighting, renamed blur) map[uint64]bool {
	taken := make(map[uint64]bool, 2*len(open))
	for _, s := range open {
		taken[s.addresses[0]] = false
		taken[s.addresses[1]] = false
	}
	take := func(address uint64) {
		address = renamed.apply(address)
		if _, wanted := taken[address]; wanted {
			taken[address] = true
		}
	}
	for _, address := range held {
		take(address)
	}
	for _, clues := range periods {
		for _, address := range clues.holdings {
			take(address)
		}
		for holding := range clues.moreHoldings {
			take(holding.Address)
		}
	}
	return taken
}

func (h Holding) compare(other Holding) int {
	return cmp.Or(cmp.Compare(h.Observer, other.Observer), cmp.Compare(h.Address, other.Address))
}
