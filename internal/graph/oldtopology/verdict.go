package oldtopology

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/messages"
)

// Decide returns the verdict for a period, from its clues and its neighbours', in order of time.
func Decide(periods []*Clues) *messages.Verdict {
	gateways := map[string]struct{}{}
	for _, clues := range periods {
		maps.Copy(gateways, clues.gateways)
	}
	verdict := &messages.Verdict{Gateways: slices.Sorted(maps.Keys(gateways)), Holders: decideHolders(periods, gateways)}
	verdict.Turns = decideDirections(periods, verdict.Holders)
	decideObservers(periods, verdict)
	verdict.Standings = decideRouters(periods)
	return verdict
}

// Touched lists the windows of the period that two verdicts treat differently.
func (c *Clues) Touched(p Period, before, after *messages.Verdict) []Window {
	if !slices.Equal(before.GetGateways(), after.Gateways) {
		return c.windows.list(p)
	}
	touched := c.renamedWindows(before.GetHolders(), after.Holders)
	old := newRuling(before)
	current := newRuling(after)
	if !slices.Equal(before.GetTurns(), after.Turns) {
		var numbered Interner[Endpoint]
		pairs := c.namedPairs(after.Holders, &numbered)
		nodes := nodeHashes(numbered.Values)
		for i, row := range pairs {
			if key := turnKey(nodes, row.Key); old.turn(key) != current.turn(key) {
				touched.union(c.pairWindows[i])
			}
		}
	}
	for s, windows := range c.sightings {
		if old.seat(s.observer, s.addresses) != current.seat(s.observer, s.addresses) {
			touched.union(windows)
		}
	}
	if !slices.Equal(before.GetStandings(), after.Standings) {
		for i, key := range c.crossings.keys.Values {
			if old.standing(key) != current.standing(key) {
				touched.union(c.crossings.seen[i].windows)
			}
		}
	}
	return touched.list(p)
}

// ruling is a verdict, ready for look-ups.
type ruling struct {
	*messages.Verdict
	// turned has a bit for each turn, which spares nearly every row the search.
	turned    []uint64
	standings standingIndex
}

type turn struct {
	overruled, reverse bool
	basis              Basis
}

// doubted reports whether the presumption by the lower port stands only for want of anything better.
func (t turn) doubted() bool { return t.overruled && t.basis == ByLowerPort }

const outcomeBits = 5

func nodeHashes(endpoints []Endpoint) []uint64 {
	hashes := make([]uint64, len(endpoints))
	for i, endpoint := range endpoints {
		hashes[i] = xxh3.HashString(string(endpoint.Bare()))
	}
	return hashes
}

func turnKey(nodes []uint64, key Key) uint64 {
	return Mix(nodes[key.Caller]+uint64(key.Port)<<16+uint64(key.Basis), nodes[key.Callee]) >> outcomeBits << outcomeBits
}

func newRuling(verdict *messages.Verdict) *ruling {
	r := &ruling{Verdict: verdict, turned: make([]uint64, 1<<bits.Len(uint(len(verdict.GetTurns())/4)))}
	r.standings = indexStandings(verdict.GetStandings())
	for _, key := range verdict.GetTurns() {
		word, mask := r.bit(key)
		*word |= mask
	}
	return r
}

func (r *ruling) bit(key uint64) (word *uint64, mask uint64) {
	return &r.turned[key>>32&uint64(len(r.turned)-1)], 1 << (key >> outcomeBits % 64)
}

func (r *ruling) turn(key uint64) turn {
	if word, mask := r.bit(key); *word&mask == 0 {
		return turn{}
	}
	i, _ := slices.BinarySearch(r.Turns, key)
	if i == len(r.Turns) || r.Turns[i]-key >= 1<<outcomeBits {
		return turn{}
	}
	outcome := r.Turns[i] - key
	return turn{overruled: true, reverse: outcome&1 != 0, basis: Basis(outcome >> 1)}
}

// seat is where an observer stands in relation to a pair of addresses.
type seat int

const (
	between seat = iota - 1
	atFirst
	atSecond
	// alone is an open observer that nobody else duplicates, and rivalled one that another open observer does.
	alone
	rivalled
	// These are between, atFirst and atSecond for an observer that another one there duplicates.
	rivalledBetween
	rivalledAtFirst
	rivalledAtSecond
)

func (r *ruling) seat(observer uint64, addresses [2]uint64) seat {
	key := sighting{observer: observer, addresses: addresses}.key()
	_, rival := slices.BinarySearch(r.GetRivals(), key)
	i, known := slices.BinarySearch(r.GetObservers(), observer)
	if !known && key != observer {
		i, known = slices.BinarySearch(r.GetObservers(), key)
	}
	switch {
	case known && rival:
		return rivalledAtFirst + seat(Which(addresses, r.Addresses[i]))
	case known:
		return seat(Which(addresses, r.Addresses[i]))
	case rival:
		return rivalled
	}
	return alone
}
