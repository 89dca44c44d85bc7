package aggregate

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Timeline is the tenures of one address, in order and with no overlap. Tenures are shared, so they never change.
type Timeline []*messages.Tenure

// Then adds a later stretch, for the holder of a tenure.
func (t Timeline) Then(s topology.Stretch, of *messages.Tenure) Timeline {
	if s.From >= s.Until {
		return t
	}
	if n := len(t) - 1; n >= 0 && t[n].Until == s.From && sameHolder(t[n], of) {
		t, s.From = t[:n], t[n].From
	}
	return append(t, &messages.Tenure{From: s.From, Until: s.Until, Holder: of.Holder, Ports: of.Ports})
}

func sameHolder(a, b *messages.Tenure) bool {
	return a.Holder == b.Holder && slices.Equal(a.Ports, b.Ports)
}

func stretchOf(t *messages.Tenure) topology.Stretch {
	return topology.Stretch{From: t.From, Until: t.Until}
}

// During returns the tenures that overlap a stretch.
func (t Timeline) During(s topology.Stretch) Timeline {
	t = t[sort.Search(len(t), func(i int) bool { return t[i].Until > s.From }):]
	return t[:sort.Search(len(t), func(i int) bool { return t[i].From >= s.Until })]
}

// Throughout returns the one tenure that covers a stretch, or nil.
func (t Timeline) Throughout(s topology.Stretch) *messages.Tenure {
	if t = t.During(s); len(t) == 1 && t[0].From <= s.From && t[0].Until >= s.Until {
		return t[0]
	}
	return nil
}

// Agrees reports whether two timelines say the same of a stretch.
func (t Timeline) Agrees(other Timeline, s topology.Stretch) bool {
	return slices.EqualFunc(t.During(s), other.During(s), func(a, b *messages.Tenure) bool {
		return sameHolder(a, b) && stretchOf(a).Within(s) == stretchOf(b).Within(s)
	})
}

// Or fills the gaps of a timeline from another.
func (t Timeline) Or(other Timeline) Timeline {
	if len(other) == 0 {
		return t
	}
	var both Timeline
	fill := func(gap topology.Stretch) {
		for _, filler := range other.During(gap) {
			both = both.Then(stretchOf(filler).Within(gap), filler)
		}
	}
	from := int64(math.MinInt64)
	for _, own := range t {
		fill(topology.Stretch{From: from, Until: own.From})
		both = both.Then(stretchOf(own), own)
		from = own.Until
	}
	fill(topology.Stretch{From: from, Until: math.MaxInt64})
	return both
}

// skewSeconds is how far apart the two ends commonly stamp one connection.
const skewSeconds = 30

// FromRecords judges an address by the stretches in which records named it. Shown is those with one name, a little
// widened. Presumed is the time before, between and after them, unless it lies between different names.
func FromRecords(claims []*messages.Tenure) (shown, presumed Timeline) {
	seen := disentangle(claims)
	for i, t := range seen {
		if t.Holder == "" {
			continue
		}
		near := topology.Stretch{From: t.From - skewSeconds, Until: t.Until + skewSeconds}
		far := topology.Stretch{From: 0, Until: math.MaxInt64}
		if i > 0 {
			near.From = t.From - min(skewSeconds, (t.From-seen[i-1].Until)/4)
			far.From = t.From
		}
		if i+1 < len(seen) {
			next := seen[i+1]
			near.Until = t.Until + min(skewSeconds, (next.From-t.Until)/4)
			far.Until = t.Until
			if next.Holder == t.Holder {
				far.Until = next.From
			}
		}
		shown = shown.Then(near, t)
		presumed = presumed.Then(far, t)
	}
	return shown, presumed
}

// disentangle puts claims in order. Where those of different holders overlap, the tenure has no holder.
func disentangle(claims []*messages.Tenure) Timeline {
	type change struct {
		at     int64
		by     int
		holder string
	}
	changes := make([]change, 0, 2*len(claims))
	for _, claim := range claims {
		changes = append(changes, change{claim.From, 1, claim.Holder}, change{claim.Until, -1, claim.Holder})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	var seen Timeline
	claiming := map[string]int{}
	for i, c := range changes {
		if claiming[c.holder] += c.by; claiming[c.holder] == 0 {
			delete(claiming, c.holder)
		}
		if len(claiming) == 0 || i+1 == len(changes) {
			continue
		}
		var sole messages.Tenure
		if len(claiming) == 1 {
			for holder := range claiming {
				sole.Holder = holder
			}
		}
		seen = seen.Then(topology.Stretch{From: c.at, Until: changes[i+1].at}, &sole)
	}
	return seen
}
