package oldtopology

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/svcmap/svcmap/messages"
)

// timeline is the tenures of one address, in order and with no overlap. Tenures are shared, so they never change.
type timeline []*messages.Tenure

// then adds a later stretch, for the holder of a tenure.
func (t timeline) then(s stretch, of *messages.Tenure) timeline {
	if s.from >= s.until {
		return t
	}
	if n := len(t) - 1; n >= 0 && t[n].Until == s.from && sameHolder(t[n], of) {
		t, s.from = t[:n], t[n].From
	}
	return append(t, &messages.Tenure{From: s.from, Until: s.until, Holder: of.Holder, Ports: of.Ports})
}

func sameHolder(a, b *messages.Tenure) bool {
	return a.Holder == b.Holder && slices.Equal(a.Ports, b.Ports)
}

func stretchOf(t *messages.Tenure) stretch { return stretch{t.From, t.Until} }

// during returns the tenures that overlap a stretch.
func (t timeline) during(s stretch) timeline {
	t = t[sort.Search(len(t), func(i int) bool { return t[i].Until > s.from }):]
	return t[:sort.Search(len(t), func(i int) bool { return t[i].From >= s.until })]
}

// throughout returns the one tenure that covers a stretch, or nil.
func (t timeline) throughout(s stretch) *messages.Tenure {
	if t = t.during(s); len(t) == 1 && t[0].From <= s.from && t[0].Until >= s.until {
		return t[0]
	}
	return nil
}

// agrees reports whether two timelines say the same of a stretch.
func (t timeline) agrees(other timeline, s stretch) bool {
	return slices.EqualFunc(t.during(s), other.during(s), func(a, b *messages.Tenure) bool {
		return sameHolder(a, b) && stretchOf(a).within(s) == stretchOf(b).within(s)
	})
}

// or fills the gaps of a timeline from another.
func (t timeline) or(other timeline) timeline {
	if len(other) == 0 {
		return t
	}
	var both timeline
	fill := func(gap stretch) {
		for _, filler := range other.during(gap) {
			both = both.then(stretchOf(filler).within(gap), filler)
		}
	}
	from := int64(math.MinInt64)
	for _, own := range t {
		fill(stretch{from, own.From})
		both = both.then(stretchOf(own), own)
		from = own.Until
	}
	fill(stretch{from, math.MaxInt64})
	return both
}

// skewSeconds is how far apart the two ends commonly stamp one connection.
const skewSeconds = 30

// fromRecords judges an address by the stretches in which records named it. Shown is those with one name, a little
// widened. Presumed is the time before, between and after them, unless it lies between different names.
func fromRecords(claims []*messages.Tenure) (shown, presumed timeline) {
	seen := disentangle(claims)
	for i, t := range seen {
		if t.Holder == "" {
			continue
		}
		near := stretch{t.From - skewSeconds, t.Until + skewSeconds}
		far := stretch{0, math.MaxInt64}
		if i > 0 {
			near.from = t.From - min(skewSeconds, (t.From-seen[i-1].Until)/4)
			far.from = t.From
		}
		if i+1 < len(seen) {
			next := seen[i+1]
			near.until = t.Until + min(skewSeconds, (next.From-t.Until)/4)
			far.until = t.Until
			if next.Holder == t.Holder {
				far.until = next.From
			}
		}
		shown = shown.then(near, t)
		presumed = presumed.then(far, t)
	}
	return shown, presumed
}

// disentangle puts claims in order. Where those of different holders overlap, the tenure has no holder.
func disentangle(claims []*messages.Tenure) timeline {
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
	var seen timeline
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
		seen = seen.then(stretch{c.at, changes[i+1].at}, &sole)
	}
	return seen
}
