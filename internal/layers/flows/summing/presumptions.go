package summing

import (
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// manySightings is how many pairs of addresses, each with its observer, a Summer leaves open before it begins to presume.
// Each costs a row in every window, so a large fleet would have about as many rows as records.
const manySightings = 10_000

// manyObservations is how many one Drain may have before claims are narrowed as they come. In a smaller one, all records
// have their say before any is presumed.
const manyObservations = 1 << 16

// claim is what the records of an observer that may have several addresses have had in common in one period.
type claim struct {
	// common holds two addresses, or one twice.
	common [2]uint64
	// broken is set once no address is common.
	broken bool
	// presumed is the address that a window has been told is the observer's.
	presumed uint64
}

// claims finds the observers that may be presumed to hold the one address common to their records.
type claims struct {
	byObserver cache[claim]
	// claimants holds the one observer that claims an address in a period, or severalClaimants.
	claimants cache[uint64]
	sightings cache[struct{}]
	// narrowed is how many of the Summer's observations have been taken in.
	narrowed int
}

const severalClaimants = 1 // observers that claim have even numbers

func (c *claims) presuming() bool { return c.sightings.used >= manySightings }

func (c *claims) of(observer uint64, w *window) *claim {
	c.byObserver.reserve(1)
	return c.byObserver.at(inPeriod(aggregate.AsNamed(observer), w))
}

// narrow takes in an open observation.
func (c *claims) narrow(seen *aggregate.Observation, w *window) {
	if !c.presuming() {
		c.sightings.reserve(1)
		c.sightings.at(observationKey(0, seen))
	}
	known := c.of(seen.Observer, w)
	first := aggregate.Which(known.common, seen.Addresses[0]) >= 0
	second := aggregate.Which(known.common, seen.Addresses[1]) >= 0
	switch own := seen.Addresses[index(second)]; {
	case known.common == [2]uint64{}:
		known.common = seen.Addresses
	case !first && !second:
		known.broken = true
	case first != second && known.common != [2]uint64{own, own}:
		known.common = [2]uint64{own, own}
		c.alone(seen.Observer, own, w)
	}
}

// alone notes that an observer claims an address, and reports whether no other does.
func (c *claims) alone(observer, address uint64, w *window) bool {
	c.claimants.reserve(1)
	claimant := c.claimants.at(inPeriod(address|1, w))
	if *claimant == 0 {
		*claimant = observer
	} else if *claimant != observer {
		*claimant = severalClaimants
	}
	return *claimant == observer
}

// narrowClaims takes in the observations that have come since it was last called.
func (s *Summer) narrowClaims() {
	all := s.dictionary.Observations.Values
	for number := s.claims.narrowed; number < len(all); number++ {
		if all[number].Claiming() {
			s.claims.narrow(&all[number], s.windowOf(uint32(number)))
		}
	}
	s.claims.narrowed = len(all)
}

// presume returns which of two addresses is taken for the observer's, or -1. The nodes are those that a row has for them.
func (s *Summer) presume(observer uint64, addresses [2]uint64, nodes [2]uint32, w *window) int {
	if !s.claims.presuming() {
		return -1
	}
	known := s.claims.of(observer, w)
	at := aggregate.Which(addresses, known.common[0])
	if at < 0 || known.broken || known.common[0] != known.common[1] {
		return -1
	}
	address := addresses[at]
	// A refutation finds the rows by the address's holder, which is not the node of a port that another holds.
	if address != aggregate.HeldAddress(address, s.book.names[nodes[at]]) {
		return -1
	}
	if known.presumed != address {
		if !s.claims.alone(observer, address, w) {
			return -1
		}
		known.presumed = address
		w.holdings = append(w.holdings, aggregate.Holding{Observer: observer, Address: address})
	}
	return at
}

// presumedEnd is presume for a record. It notes the answer with the address, which has been fetched already.
func (s *Summer) presumedEnd(r *subject, observer uint64) int {
	owner := ^inPeriod(observer, r.window) // unlike that of an address that is known to be the observer's
	at := index(r.addresses[receiver].ownedBy(owner))
	if r.addresses[at].ownedBy(owner) {
		return at
	}
	at = s.presume(observer, s.heldAddresses(r), r.holders, r.window)
	if at >= 0 && !s.book.isShared(r.addresses[at]) {
		r.addresses[at].setOwner(owner)
	}
	return at
}

// presumedObservation is the number of the rows of a window that stand at a presumed end.
func (s *Summer) presumedObservation(w *window) uint32 {
	if w.presumed == 0 {
		w.presumed = s.addObservation(w, aggregate.Observation{Presumed: true})
	}
	return w.presumed
}
