package decide

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// The subject is an observer. These are the tags.
const (
	// holding is an address, a, that a source found it to hold.
	holding = iota
	// sightedWithOne and sightedWithSeveral are sightings, with their addresses in a and b. The tag says whether the log
	// may show the observer under several addresses. The answer is a topology.Seat, and AtEither leaves it open.
	sightedWithOne
	sightedWithSeveral
	// presumed is an address, a, that a source took for its own. The answer is a verdict.
	presumed
)

// claimed is added to a seat at the one address common to the sightings of an observer that may hold several. That
// proves nothing: a host that calls one peer from two addresses logs the same as that peer.
const claimed = 1 << 8

// present is the value of a fact that says all by its key.
const present = 1

func (c *consultation) askObservers(e *evidence) error {
	s := c.step(Observers, len(e.sightings)+len(e.presumptions)+len(e.holdings))
	subject := func(observer uint64) uint64 { return topology.Mix(aggregate.AsNamed(observer), 0) }
	for i := range e.sightings {
		seen := &e.sightings[i]
		f := seen.fact(sightedWithOne+bit(aggregate.MayHoldSeveral(seen.Observer)), seen.Addresses[0], seen.Addresses[1], 0)
		s.tell(subject(seen.Observer), &f)
	}
	for _, p := range e.presumptions {
		f := p.fact(presumed, p.Address, 0, 0)
		s.tell(subject(p.Observer), &f)
	}
	for _, h := range e.holdings {
		f := nobody.fact(holding, h.Address, 0, present)
		s.tell(subject(h.Observer), &f)
	}
	if err := s.send(); err != nil {
		return err
	}
	for i := range e.sightings {
		e.sightings[i].own = aggregate.Seat(s.answer(i) &^ claimed)
		e.sightings[i].claimed = s.answer(i)&claimed != 0
	}
	for i := range e.presumptions {
		e.presumptions[i].verdict = verdict(s.answer(len(e.sightings) + i))
	}
	if err := c.askRivals(e.presumptions); err != nil {
		return err
	}
	return c.askSeats(e)
}

// observer is what an observer's own records say.
type observer struct {
	// own holds the addresses that some name as its own, and first the least of those in the earliest period.
	own         map[uint64]bool
	first       uint64
	firstPeriod topology.Period
	// common holds the addresses that all its sightings have, by whether it may hold several. It is nil before any.
	common [2][]uint64
}

func decideObserver(h *horizon) summary {
	o := &observer{}
	for _, f := range h.facts {
		o.take(f)
	}
	for _, f := range h.facts {
		h.answer(f, o.seat(f))
	}
	if !h.crowded() {
		return nil
	}
	return o
}

func (o *observer) follow(h *horizon, changes []change) bool {
	if slices.ContainsFunc(changes, func(c change) bool { return o.take(c.dated) }) {
		return false
	}
	for _, c := range changes {
		h.answer(c.dated, o.seat(c.dated))
	}
	return true
}

func (o *observer) bytes() int { return 256 + 24*len(o.own) }

// take reports whether the fact is news.
func (o *observer) take(f dated) bool {
	if f.tag == holding {
		return o.takeHolding(f)
	}
	addresses := []uint64{anyHolder(f.a), anyHolder(f.b)}
	if f.tag == presumed { // it stands for sightings that had only this address in common
		addresses = addresses[:1]
	}
	common := &o.common[bit(f.tag != sightedWithOne)]
	if *common == nil {
		*common = slices.Clone(addresses)
		return true
	}
	before := len(*common)
	*common = slices.DeleteFunc(*common, func(address uint64) bool { return !slices.Contains(addresses, address) })
	if anyHolder(f.a) != anyHolder(f.b) { // a guest's sighting has its address twice, and is not seated by that alone
		*common = slices.Compact(*common)
	}
	return len(*common) < before
}

func (o *observer) takeHolding(f dated) (news bool) {
	if o.own == nil || f.period < o.firstPeriod || f.period == o.firstPeriod && f.a < o.first {
		news = anyHolder(f.a) != anyHolder(o.first)
		o.first = f.a
		o.firstPeriod = f.period
	}
	if o.own == nil {
		o.own = map[uint64]bool{}
	}
	news = news || !o.own[anyHolder(f.a)]
	o.own[anyHolder(f.a)] = true
	return news
}

// seat is the answer to a fact.
func (o *observer) seat(f dated) uint32 {
	several := f.tag == sightedWithSeveral
	common := o.common[bit(several)]
	switch {
	case f.tag == holding:
		return 0
	case f.tag == presumed:
		return uint32(o.verdict(f))
	case o.own == nil && len(common) == 1:
		return seatAt(f, common[0]) | claimed*bit(several)
	case o.own != nil && !several:
		return seatAt(f, o.first)
	case o.own[anyHolder(f.a)]:
		return uint32(aggregate.AtFirst)
	case o.own[anyHolder(f.b)]:
		return uint32(aggregate.AtSecond)
	}
	return uint32(aggregate.AtEither)
}

func (o *observer) verdict(presumption dated) verdict {
	switch {
	case o.own[anyHolder(presumption.a)]:
		return confirmed
	case o.own == nil && len(o.common[1]) > 0:
		return unproven
	}
	return refuted
}

func seatAt(sighting dated, address uint64) uint32 {
	seats := [...]aggregate.Seat{aggregate.Between, aggregate.AtFirst, aggregate.AtSecond}
	return uint32(seats[1+aggregate.Which([2]uint64{sighting.a, sighting.b}, address)])
}

func anyHolder(held uint64) uint64 { return aggregate.HeldAddress(held, 0) }
