package decide

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
)

// heldAddress is what the sightings say of an address while one node held it.
type heldAddress struct {
	stances map[uint64]stance
	// known, owners and presumers are the observers with the roles holds, found and presumes.
	known, owners, presumers observerSet
	// rivals is those that hold, claim or presume.
	rivals observerSet
	// watchers holds the open observers by their other address.
	watchers map[uint64]observerSet
	lives    []life
	// holders is the known ones, the presumers, and those whose claims stand. The other claims are disputed.
	holders  observerSet
	disputed []uint64
}

// stance is an observer's roles at an address, in the period being decided and in its neighbours.
type stance struct {
	own, near role
	// mixed is set if the facts of the neighbours have different roles.
	mixed bool
}

const stanceRoles = holds | claims | open

// note must come before take. It reports whether the fact changes how the observer's others are taken.
func (a *heldAddress) note(f dated, decided topology.Period) (news bool) {
	roles := role(f.value) & stanceRoles
	if roles == 0 {
		return false
	}
	if a.stances == nil {
		a.stances = map[uint64]stance{}
	}
	s := a.stances[f.a]
	if f.period == decided {
		agrees := s.own == 0 && !s.mixed && roles == s.near
		news = s.near != 0 && roles&^s.own != 0 && !agrees
		s.own |= roles
	} else {
		s.mixed = s.mixed || s.near != 0 && s.near != roles
		s.near |= roles
	}
	a.stances[f.a] = s
	return news
}

// rolesOf lets an observer's stance in the period being decided overrule that in a neighbour, which rests on another
// horizon. Otherwise it could be open itself while its peer was seated by it, and their traffic would count twice.
func (a *heldAddress) rolesOf(f dated, decided topology.Period) role {
	roles := role(f.value)
	own := a.stances[f.a].own
	switch {
	case f.period == decided || own == 0 || roles&stanceRoles == 0:
		return roles
	case own&open == 0:
		return own
	}
	return own&^open | roles&(open|found)
}

// observerOf gives one number to an observer that has records of both kinds, as around an upgrade from format 1: those
// that were summed as if it had one address, and those that were left open. Else it would be its own rival.
func observerOf(f dated) uint64 {
	if f.a == 0 { // a holding names none
		return 0
	}
	return aggregate.AsNamed(f.a)
}

// take reports whether a fact may change the findings of others, apart from what weighClaims finds.
func (a *heldAddress) take(f dated, decided topology.Period) (news bool) {
	roles := a.rolesOf(f, decided)
	if roles&holds != 0 {
		a.known.add(observerOf(f))
	}
	if roles&claims != 0 {
		a.lengthenLife(f)
	}
	if roles&presumes != 0 {
		a.presumers.add(observerOf(f))
	}
	if roles&(holds|claims|presumes) != 0 {
		news = a.presumers.some && !a.rivals.varied && a.rivals.hasOtherThan(observerOf(f))
		a.rivals.add(observerOf(f))
	}
	if roles&found != 0 {
		news = news || !a.owners.some || observerOf(f) > a.owners.last
		a.owners.add(observerOf(f))
	}
	if roles&open != 0 {
		if a.watchers == nil {
			a.watchers = map[uint64]observerSet{}
		}
		ofPair := a.watchers[anyHolder(f.b)]
		news = news || !ofPair.varied && ofPair.hasOtherThan(observerOf(f))
		ofPair.add(observerOf(f))
		a.watchers[anyHolder(f.b)] = ofPair
	}
	return news
}

func (a *heldAddress) lengthenLife(f dated) {
	i := slices.IndexFunc(a.lives, func(l life) bool { return l.observer == observerOf(f) })
	if i < 0 {
		i = len(a.lives)
		a.lives = append(a.lives, life{observer: observerOf(f), first: topology.LastWindow})
	}
	for w := range f.windows.in(f.period) {
		a.lives[i].first = min(a.lives[i].first, w)
		a.lives[i].last = max(a.lives[i].last, w)
	}
}

// weighClaims finds the holders and the disputed claims, and reports whether they have changed.
func (a *heldAddress) weighClaims() (changed bool) {
	holders := a.known.with(a.presumers)
	var disputed []uint64
	for _, l := range a.lives {
		if a.known.hasOtherThan(l.observer) || slices.ContainsFunc(a.lives, l.meets) {
			disputed = append(disputed, l.observer)
		} else {
			holders.add(l.observer)
		}
	}
	changed = holders != a.holders || !slices.Equal(disputed, a.disputed)
	a.holders = holders
	a.disputed = disputed
	return changed
}

func (a *heldAddress) finding(f dated) (answer finding) {
	roles := role(f.value)
	if roles&claims != 0 && slices.Contains(a.disputed, observerOf(f)) {
		answer |= contested
	}
	if roles&presumes != 0 && a.rivals.varied {
		answer |= contested
	}
	if roles&open != 0 && a.watchers[anyHolder(f.b)].hasOtherThan(observerOf(f)) {
		answer |= watched
	}
	if roles&open != 0 && a.holders.hasOtherThan(observerOf(f)) {
		answer |= taken
	} else if roles&(open|found) == open && a.owners.some {
		answer |= foundForAny | foundForItself*finding(bit(a.owners.last == observerOf(f)))
	}
	return answer
}

// observerSet is enough of a set to tell whether it has another observer than a given one.
type observerSet struct {
	last         uint64
	some, varied bool
}

func (s *observerSet) add(observer uint64) {
	s.varied = s.varied || s.hasOtherThan(observer)
	s.some = true
	s.last = max(s.last, observer)
}

func (s observerSet) with(other observerSet) observerSet {
	if other.some {
		s.add(other.last)
		s.varied = s.varied || other.varied
	}
	return s
}

func (s observerSet) hasOtherThan(observer uint64) bool {
	return s.varied || s.some && s.last != observer
}

// life is the first and the last window in which an observer claimed an address.
type life struct {
	observer    uint64
	first, last topology.Window
}

// meets reports whether two observers logged at the same time. An address changes hands within a window, so one that
// ends in the window in which the other begins does not meet it, unless that is all of either.
func (l life) meets(other life) bool {
	return l.observer != other.observer && !l.precedes(other) && !other.precedes(l)
}

func (l life) precedes(other life) bool {
	return l.last <= other.first && l.first < other.first && l.last < other.last
}
