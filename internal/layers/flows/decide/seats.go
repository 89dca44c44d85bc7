package decide

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// The subject is an address, whoever held it, and most facts are sightings with it. The tag says which node held it, a
// is the observer, b is the other address, and the value has roles. The answer has findings.

// role is what a fact says of its address.
type role uint8

const (
	// holds: the observer is known to hold it.
	holds role = 1 << iota
	// claims: it is the one common to the sightings of an observer that may hold several.
	claims
	// open: the observer's own records do not seat it.
	open
	// found: the observer is open, and another holds its other address.
	found
	// renamed: the records of one holder may give it with a name and without, so its holders are not told apart.
	renamed
)

// only is the value of a fact that sets some roles and leaves the others.
func (r role) only(known role) uint64 { return uint64(known)<<8 | uint64(r) }

func mergeRole(known, sent *fact) {
	known.value = uint64(role(known.value)&^role(sent.value>>8) | role(sent.value))
}

func isClaim(f *fact) bool { return role(f.value)&claims != 0 }

// finding is what an address tells a sighting.
type finding uint8

const (
	// contested, for a claim: another observer holds the address, or claims it at the same time.
	contested finding = 1 << iota
	// taken, like the rest, is for an open sighting: another observer holds the address.
	taken
	// watched: another open observer has the same two addresses.
	watched
	// foundForAny and foundForItself: an observer was found here, and that is this one.
	foundForAny
	foundForItself
)

func seatSubject(held uint64) uint64 { return topology.Mix(anyHolder(held), 0) }

func holderOf(held uint64) uint32 { return uint32(held - anyHolder(held)) }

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

func (s observerSet) hasOtherThan(observer uint64) bool {
	return s.varied || s.some && s.last != observer
}

func decideSeats(h *horizon) {
	facts := withoutOverruled(h.facts)
	blurred := slices.ContainsFunc(facts, func(f dated) bool { return role(f.value)&renamed != 0 })
	for ofHolder := range topology.Runs(facts, func(a, b dated) bool { return blurred || a.tag == b.tag }) {
		decideHeldAddress(h, ofHolder)
	}
}

// withoutOverruled leaves out the sightings of format 1 that a window has sent again, since only those are kept true.
func withoutOverruled(facts []dated) []dated {
	if !slices.ContainsFunc(facts, func(f dated) bool { return f.lane == everyLane }) {
		return facts
	}
	var kept []dated
	for run := range alike(facts) {
		for _, f := range run {
			overrules := func(other dated) bool { return other.period == f.period && other.lane != everyLane }
			if f.lane != everyLane || !slices.ContainsFunc(run, overrules) {
				kept = append(kept, f)
			}
		}
	}
	return kept
}

func decideHeldAddress(h *horizon, facts []dated) {
	var holders, owners observerSet
	watchers := map[uint64]observerSet{}
	for _, f := range facts {
		roles := role(f.value)
		if roles&holds != 0 {
			holders.add(f.a)
		}
		if roles&found != 0 {
			owners.add(f.a)
		}
		if roles&open != 0 {
			ofPair := watchers[anyHolder(f.b)]
			ofPair.add(f.a)
			watchers[anyHolder(f.b)] = ofPair
		}
	}
	disputed := weighClaims(facts, &holders)
	for _, f := range facts {
		var answer finding
		roles := role(f.value)
		if roles&claims != 0 && slices.Contains(disputed, f.a) {
			answer |= contested
		}
		if roles&open != 0 && watchers[anyHolder(f.b)].hasOtherThan(f.a) {
			answer |= watched
		}
		if roles&open != 0 && holders.hasOtherThan(f.a) {
			answer |= taken
		} else if roles&(open|found) == open && owners.some {
			answer |= foundForAny | foundForItself*finding(bit(owners.last == f.a))
		}
		h.answer(f, uint32(answer))
	}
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

// weighClaims returns the observers whose claims are contested, and adds the others to the holders.
func weighClaims(facts []dated, holders *observerSet) (disputed []uint64) {
	held := holders.some
	lives := livesOf(facts)
	for _, l := range lives {
		if held || slices.ContainsFunc(lives, l.meets) {
			disputed = append(disputed, l.observer)
		} else {
			holders.add(l.observer)
		}
	}
	return disputed
}

func livesOf(facts []dated) (lives []life) {
	for _, f := range facts {
		if !isClaim(f.fact) {
			continue
		}
		i := slices.IndexFunc(lives, func(l life) bool { return l.observer == f.a })
		if i < 0 {
			i = len(lives)
			lives = append(lives, life{observer: f.a, first: topology.LastWindow})
		}
		for w := range f.windows.in(f.period) {
			lives[i].first = min(lives[i].first, w)
			lives[i].last = max(lives[i].last, w)
		}
	}
	return lives
}
