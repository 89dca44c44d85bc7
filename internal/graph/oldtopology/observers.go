package oldtopology

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// decideObservers finds the address of each observer that a source left open.
// It is the one common to the observer's records or, failing that, the one of each pair that no other observer holds.
func decideObservers(periods []*Clues, verdict *messages.Verdict) {
	renamed := renamedAddresses(verdict.Holders)
	sightings := sortedSightings(periods, renamed)
	if len(sightings) == 0 {
		return
	}
	var found []Holding
	var open, unclaimed []sighting
	var held []uint64
	var claims []claim
	for own := range Runs(sightings, func(a, b sighting) bool { return a.observer == b.observer }) {
		observer := own[0].observer
		address, known := heldAddress(periods, own)
		switch {
		case !MayHoldSeveral(observer) && known:
			found = append(found, Holding{Observer: observer, Address: address})
			held = appendHeld(held, own, address)
		case !MayHoldSeveral(observer):
			open = append(open, own...)
		case known:
			claims = append(claims, claim{address: address, sightings: own})
		default:
			unclaimed = append(unclaimed, own...)
		}
	}
	contested := contestedClaims(periods, claims, held, renamed)
	for i, c := range claims {
		if contested[i] {
			unclaimed = append(unclaimed, c.sightings...)
			continue
		}
		found = append(found, Holding{Observer: c.observer(), Address: c.address})
		held = appendHeld(held, c.sightings, c.address)
	}
	found, unclaimed = seatByOwnHoldings(periods, found, unclaimed)
	open = append(open, unclaimed...)

	taken := takenAddresses(periods, held, open, renamed)
	verdict.Rivals, found = seatByOthers(found, open, taken, renamed)
	slices.Sort(verdict.Rivals)
	slices.SortFunc(found, Holding.compare)
	for _, holding := range found {
		verdict.Observers = append(verdict.Observers, holding.Observer)
		verdict.Addresses = append(verdict.Addresses, holding.Address)
	}
}

// appendHeld appends an address with each holder that the sightings give it.
func appendHeld(held []uint64, sightings []sighting, address uint64) []uint64 {
	for _, s := range sightings {
		if at := Which(s.addresses, address); at >= 0 {
			held = append(held, s.addresses[at])
		}
	}
	return held
}

// seatByOthers seats each open sighting by which of its addresses other observers hold.
func seatByOthers(found []Holding, open []sighting, taken map[uint64]bool, renamed blur) ([]uint64, []Holding) {
	watchers := map[[2]uint64]int{}
	for _, s := range open {
		watchers[s.addresses]++
	}
	var lone []sighting
	var rivals []uint64
	owners := map[uint64]uint64{}
	for _, s := range open {
		first := taken[s.addresses[0]]
		second := taken[s.addresses[1]]
		shared := watchers[s.addresses] > 1
		switch {
		case first && second:
			found = append(found, Holding{Observer: s.key(), Address: neitherAddress})
		case first || second:
			address := s.addresses[bit(first)]
			found = append(found, Holding{Observer: s.key(), Address: address})
			owners[renamed.apply(address)] = max(owners[renamed.apply(address)], s.observer)
		case !shared:
			lone = append(lone, s)
		}
		// Interfaces that are seated at one address have held it in turn. Other observers may lie in series.
		if shared && (MayHoldSeveral(s.observer) || !first && !second) {
			rivals = append(rivals, s.key())
		}
	}
	return rivals, seatByElimination(found, lone, owners)
}

// seatByElimination adds the observers that are left alone with an address once those just found have taken theirs.
func seatByElimination(found []Holding, lone []sighting, owners map[uint64]uint64) []Holding {
	for _, s := range lone {
		first := owners[s.addresses[0]]
		second := owners[s.addresses[1]]
		if (first == 0) == (second == 0) {
			continue
		}
		at := bit(first != 0)
		if max(first, second) == s.observer { // it has taken that address itself, with another peer
			at ^= 1
		}
		found = append(found, Holding{Observer: s.key(), Address: s.addresses[at]})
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
// An observer that may hold several has no one address if a record names any.
func heldAddress(periods []*Clues, sightings []sighting) (address uint64, known bool) {
	observer := sightings[0].observer
	for _, clues := range periods {
		if address, known = clues.holdings[asNamed(observer)]; known {
			return address, !MayHoldSeveral(observer)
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
	markTaken(taken, periods, held, renamed)
	return taken
}

// markTaken sets those addresses among the keys of taken that are held, or that the clues give a holding for.
func markTaken(taken map[uint64]bool, periods []*Clues, held []uint64, renamed blur) {
	if len(taken) == 0 {
		return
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
}

func (h Holding) compare(other Holding) int {
	return cmp.Or(cmp.Compare(h.Observer, other.Observer), cmp.Compare(h.Address, other.Address))
}
