package oldtopology

import (
	"math"
	"math/bits"
	"slices"
)

// WithSeveralAddresses returns the number under which an observer's records stay open, if its log may show it under
// several addresses. That is even, and the numbers of other observers are odd. It is stored.
func WithSeveralAddresses(observer uint64) uint64 { return observer &^ 1 }

// MayHoldSeveral reports whether the number is one of WithSeveralAddresses.
func MayHoldSeveral(observer uint64) bool { return observer&1 == 0 }

// asNamed undoes WithSeveralAddresses. Holdings stand under this number.
func asNamed(observer uint64) uint64 { return observer | 1 }

// key is what a verdict lists a sighting's own seat under. An observer with several addresses has one for each pair.
func (s sighting) key() uint64 {
	if !MayHoldSeveral(s.observer) {
		return s.observer
	}
	return Mix(s.observer, anyHolder(s.addresses[0])+anyHolder(s.addresses[1]))
}

// claim is the one address common to the sightings of an observer that may hold several. It proves nothing: a host that
// calls one peer from two addresses logs the same as that peer.
type claim struct {
	address   uint64
	sightings []sighting
}

func (c *claim) observer() uint64 { return c.sightings[0].observer }

// contestedClaims tells, for each claim, whether another observer holds its address, or claims it at the same time.
func contestedClaims(periods []*Clues, claims []claim, held []uint64, renamed blur) []bool {
	claimants := map[uint64][]int{}
	taken := map[uint64]bool{}
	var addresses []uint64
	for i := range claims {
		addresses = appendHeld(addresses[:0], claims[i].sightings, claims[i].address)
		slices.Sort(addresses)
		for _, address := range slices.Compact(addresses) {
			claimants[address] = append(claimants[address], i)
			taken[address] = false
		}
	}
	markTaken(taken, periods, held, renamed)
	lives := livesOf(periods, claims)
	contested := make([]bool, len(claims))
	for address, all := range claimants {
		for _, i := range all {
			own := lives[claims[i].observer()]
			concurrent := func(other int) bool { return other != i && own.meets(lives[claims[other].observer()]) }
			contested[i] = contested[i] || taken[address] || slices.ContainsFunc(all, concurrent)
		}
	}
	return contested
}

// life is the first and the last window of a horizon in which an observer logged.
type life struct{ first, last int }

// meets reports whether two observers logged at the same time. An address changes hands within a window, so one that
// ends in the window in which the other begins does not meet it, unless that is all of either.
func (l life) meets(other life) bool { return !l.precedes(other) && !other.precedes(l) }

func (l life) precedes(other life) bool {
	return l.last <= other.first && l.first < other.first && l.last < other.last
}

func livesOf(periods []*Clues, claims []claim) map[uint64]life {
	if len(claims) < 2 {
		return nil
	}
	lives := make(map[uint64]life, len(claims))
	for i := range claims {
		lives[claims[i].observer()] = life{first: math.MaxInt}
	}
	for period, clues := range periods {
		for s, windows := range clues.sightings {
			if known, wanted := lives[s.observer]; wanted {
				lives[s.observer] = known.widened(period, windows)
			}
		}
	}
	return lives
}

func (l life) widened(period int, windows windowSet) life {
	for i, word := range windows {
		if word != 0 {
			start := period*WindowsPerPeriod + 64*i
			l.first = min(l.first, start+bits.TrailingZeros64(word))
			l.last = max(l.last, start+bits.Len64(word)-1)
		}
	}
	return l
}

// seatByOwnHoldings seats the sightings of which other records of the observer name an address as its own.
func seatByOwnHoldings(periods []*Clues, found []Holding, sightings []sighting) (all []Holding, open []sighting) {
	if len(sightings) == 0 {
		return found, nil
	}
	more := map[Holding]bool{}
	for _, clues := range periods {
		for holding := range clues.moreHoldings {
			more[Holding{Observer: holding.Observer, Address: anyHolder(holding.Address)}] = true
		}
	}
	for _, s := range sightings {
		observer := asNamed(s.observer)
		at := slices.IndexFunc(s.addresses[:], func(address uint64) bool {
			address = anyHolder(address)
			return more[Holding{Observer: observer, Address: address}] || slices.ContainsFunc(periods, func(c *Clues) bool {
				first, known := c.holdings[observer]
				return known && anyHolder(first) == address
			})
		})
		if at < 0 {
			open = append(open, s)
		} else {
			found = append(found, Holding{Observer: s.key(), Address: s.addresses[at]})
		}
	}
	return found, open
}
