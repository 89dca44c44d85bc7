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
	// presumes: a source took it for the observer's, and no longer says when the observer logged.
	presumes
)

// only is the value of a fact that sets some roles and leaves the others.
func (r role) only(known role) uint64 { return uint64(known)<<8 | uint64(r) }

func mergeRole(known, sent *fact) {
	known.value = uint64(role(known.value)&^role(sent.value>>8) | role(sent.value))
}

func mayClaim(f *fact) bool { return role(f.value)&(claims|open) != 0 }

// finding is what an address tells a sighting.
type finding uint8

const (
	// contested, for a claim: another observer holds the address, or claims it at the same time. For a presumption: at
	// any time, or presumes it too.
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

// seating is what the facts of an address say, for each node that held it.
type seating struct {
	blurred  bool
	byHolder map[uint32]*heldAddress
}

func decideSeats(h *horizon) summary {
	facts := withoutOverruled(h.facts)
	s := &seating{byHolder: map[uint32]*heldAddress{}}
	s.blurred = slices.ContainsFunc(facts, func(f dated) bool { return role(f.value)&renamed != 0 })
	for _, f := range facts {
		s.of(f).note(f, h.period)
	}
	for _, f := range facts {
		s.of(f).take(f, h.period)
	}
	for _, held := range s.byHolder {
		held.weighClaims()
	}
	for _, f := range facts {
		h.answer(f, uint32(s.of(f).finding(f)))
	}
	if !h.crowded() || slices.ContainsFunc(h.facts, ofFormat1) {
		return nil
	}
	return s
}

func (s *seating) of(f dated) *heldAddress {
	holder := f.tag * bit(!s.blurred)
	if s.byHolder[holder] == nil {
		s.byHolder[holder] = &heldAddress{}
	}
	return s.byHolder[holder]
}

// follow takes facts that give up no role, and that change no other's finding.
func (s *seating) follow(h *horizon, changes []change) bool {
	for _, c := range changes {
		roles := role(c.value)
		if role(c.before.value)&^roles != 0 || roles&renamed != 0 && !s.blurred || ofFormat1(c.dated) {
			return false
		}
		held := s.of(c.dated)
		if held.note(c.dated, h.period) || held.take(c.dated, h.period) || held.weighClaims() {
			return false
		}
	}
	for _, c := range changes {
		h.answer(c.dated, uint32(s.of(c.dated).finding(c.dated)))
	}
	return true
}

func (s *seating) bytes() (bytes int) {
	for _, held := range s.byHolder {
		bytes += 256 + 40*len(held.watchers) + 24*len(held.stances)
	}
	return bytes
}

func ofFormat1(f dated) bool { return f.lane == everyLane }

// withoutOverruled leaves out the sightings of format 1 that a window has sent again, since only those are kept true.
func withoutOverruled(facts []dated) []dated {
	if !slices.ContainsFunc(facts, ofFormat1) {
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
