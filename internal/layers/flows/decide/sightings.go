package decide

import (
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// sighting is one on its way to a seat. It has a role at each of its addresses, which follows from the answers there.
type sighting struct {
	sender
	aggregate.Sighting
	// own is what the observer's own records say.
	own     aggregate.Seat
	claimed bool
	// asked is set once the addresses have answered, and askedAsOpen once they have done so for an open sighting.
	asked, askedAsOpen bool
	// roles and answers are what the addresses last said.
	roles   [2]role
	answers [2]finding
}

// askSeats tells each sighting's roles to its addresses, until they are those that the answers call for.
func (c *consultation) askSeats(e *evidence) error {
	pending := make([]*sighting, len(e.sightings))
	for i := range pending {
		pending[i] = &e.sightings[i]
	}
	s := c.step(Seats, 2*len(pending)+len(e.holdings))
	c.tellAddresses(s, e)
	for len(pending)+len(s.places) > 0 {
		first := len(s.places)
		for _, seen := range pending {
			seen.tell(s)
		}
		if err := s.send(); err != nil {
			return err
		}
		for i, seen := range pending {
			for end := range 2 {
				seen.roles[end] = role(s.value(first + 2*i + end))
				seen.answers[end] = finding(s.answer(first + 2*i + end))
			}
			seen.asked = true
		}
		pending = slices.DeleteFunc(pending, (*sighting).seated)
		s = c.step(Seats, 2*len(pending))
	}
	for i := range e.sightings {
		c.decisions.SetSeat(e.sightings[i].Sighting, e.sightings[i].seat())
	}
	return nil
}

// tellAddresses adds what is known of addresses without a sighting.
func (c *consultation) tellAddresses(s *step, e *evidence) {
	for _, h := range e.holdings {
		f := nobody.fact(holderOf(h.Address), 0, 0, holds.only(holds))
		s.tell(seatSubject(h.Address), &f)
	}
	for _, a := range e.addresses {
		if c.decisions.Holders(a.endpoint) != nil {
			f := nobody.fact(0, 0, 0, renamed.only(renamed))
			s.tell(seatSubject(aggregate.HashAddress(a.endpoint.Addr(), 0)), &f)
		}
	}
}

func (s *sighting) tell(to *step) {
	roles, known := s.wanted()
	s.askedAsOpen = roles[0]&open != 0
	for end, address := range s.Addresses {
		f := s.fact(holderOf(address), s.Observer, s.Addresses[end^1], roles[end].only(known))
		if roles[end]&(open|claims) == 0 {
			f.windows = windowSet{} // the answer does not matter
		}
		to.tell(seatSubject(address), &f)
	}
}

// end is the index of the address at which the observer's own records seat it.
func (s *sighting) end() uint32 { return bit(s.own == aggregate.AtSecond) }

func (s *sighting) open() bool {
	return s.own == aggregate.AtEither || s.claimed && s.answers[s.end()]&contested != 0
}

// wanted returns the roles that follow from the answers so far, and which roles those decide. The others must be left
// as they are: to take one back for a moment would send notices to other windows, which would do the same.
func (s *sighting) wanted() (roles [2]role, known role) {
	roles, known = s.wantedAtEachEnd()
	if s.Addresses[0] == s.Addresses[1] { // both ends are then one fact
		roles[0] |= roles[1]
		roles[1] = roles[0]
	}
	return roles, known
}

func (s *sighting) wantedAtEachEnd() (roles [2]role, known role) {
	known = holds | claims | open | found
	switch {
	case s.claimed:
		roles[s.end()] = claims
		if !s.asked {
			return roles, holds | claims
		}
	case (s.own == aggregate.AtFirst || s.own == aggregate.AtSecond) && !aggregate.MayHoldSeveral(s.Observer):
		roles[s.end()] = holds
	}
	if !s.open() {
		return roles, known
	}
	roles[0] |= open
	roles[1] |= open
	if !s.askedAsOpen {
		return roles, known &^ found
	}
	if first, second := s.both(taken); first != second {
		roles[bit(first)] |= found
	}
	return roles, known
}

func (s *sighting) seated() bool {
	roles, known := s.wanted()
	return known&found != 0 && roles == s.roles
}

func (s *sighting) both(what finding) (first, second bool) {
	return s.answers[0]&what != 0, s.answers[1]&what != 0
}

// seat places an open observer at the address of its pair that no other holds.
func (s *sighting) seat() aggregate.Seat {
	if !s.open() {
		return s.own
	}
	ends := [2]aggregate.Seat{aggregate.AtFirst, aggregate.AtSecond}
	shared := s.answers[0]&s.answers[1]&watched != 0
	var rivalled aggregate.Seat
	// Interfaces that are seated at one address have held it in turn. Other observers may lie in series.
	if shared && aggregate.MayHoldSeveral(s.Observer) {
		rivalled = aggregate.Rivalled
	}
	switch first, second := s.both(taken); {
	case first && second:
		return aggregate.Between | rivalled
	case first || second:
		return ends[bit(first)] | rivalled
	case shared:
		return aggregate.AtEither | aggregate.Rivalled
	}
	// Failing that, it is the address that is left once the observers found in that way have taken theirs.
	first, second := s.both(foundForAny)
	if first == second {
		return aggregate.AtEither
	}
	itself := (s.answers[0]|s.answers[1])&foundForItself != 0 // with another peer
	return ends[bit(first != itself)]
}
