package topology

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// Decide returns the verdict for a period, from its clues and its neighbours', in order of time.
func Decide(periods []*Clues) *messages.Verdict {
	verdict := &messages.Verdict{Turns: decideDirections(periods)}
	decideObservers(periods, verdict)
	gateways := map[string]struct{}{}
	for _, clues := range periods {
		maps.Copy(gateways, clues.gateways)
	}
	verdict.Gateways = slices.Sorted(maps.Keys(gateways))
	return verdict
}

// Touched lists the windows of the period that two verdicts treat differently.
func (c *Clues) Touched(p Period, before, after *messages.Verdict) []Window {
	if !slices.Equal(before.GetGateways(), after.Gateways) {
		return c.windows.list(p)
	}
	var touched windowSet
	old, current := newRuling(before), newRuling(after)
	if !maps.Equal(old.turns, current.turns) {
		for i := range c.pairs.Rows {
			row := &c.pairs.Rows[i]
			at := turnAt{c.nodes.Values[row.Caller], c.nodes.Values[row.Callee], row.Port, row.Basis}
			if old.turns[at] != current.turns[at] {
				touched.union(c.pairWindows[i])
			}
		}
	}
	for s, windows := range c.sightings {
		if old.seat(s.observer, s.addresses) != current.seat(s.observer, s.addresses) {
			touched.union(windows)
		}
	}
	return touched.list(p)
}

// ruling is a verdict, ready for look-ups.
type ruling struct {
	*messages.Verdict
	turns map[turnAt]turn
}

type turnAt struct {
	caller, callee Endpoint
	port           uint16
	basis          Basis
}

type turn struct {
	overruled, reverse bool
	basis              Basis
}

func newRuling(verdict *messages.Verdict) *ruling {
	r := &ruling{Verdict: verdict, turns: map[turnAt]turn{}}
	for _, t := range verdict.GetTurns() {
		at := turnAt{Endpoint(t.Caller), Endpoint(t.Callee), uint16(t.Port), ByLowerPort}
		if t.SamePorts {
			at.basis = ByFirstSender
		}
		r.turns[at] = turn{overruled: true, reverse: t.Reverse, basis: Basis(t.Basis)}
	}
	return r
}

// seat is where an observer stands in relation to a pair of addresses.
type seat uint8

const (
	atFirst seat = iota
	atSecond
	between
	// alone is an open observer that nobody else duplicates, and rivalled one that another open observer does.
	alone
	rivalled
)

func (r *ruling) seat(observer uint64, addresses [2]uint64) seat {
	i, known := slices.BinarySearch(r.GetObservers(), observer)
	switch {
	case known && r.Addresses[i] == addresses[0]:
		return atFirst
	case known && r.Addresses[i] == addresses[1]:
		return atSecond
	case known:
		return between
	}
	if _, found := slices.BinarySearch(r.GetRivals(), observer); found {
		return rivalled
	}
	return alone
}
