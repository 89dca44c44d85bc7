package counters

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

const (
	// skew is how far a sample's time may be from when its value was read, by slow scrapes and by clocks.
	skew = int64(2 * time.Second)
	// oneScrape is how close two times from one sender must be to show that one scrape held both series.
	oneScrape = int64(2 * time.Millisecond)
	// tolerated is the share of samples that may contradict a copy, as a very slow scrape does.
	tolerated = 0.125
	// unrelated is the discord of series that cannot be copies.
	unrelated = 1.0
)

// track is the recent samples of a series, up to the end of the window that is counted.
type track struct {
	member
	points []point
	// first is the index of the window's first point.
	first int
	// zero is when the counter is known to have been zero, or else 0.
	zero int64
	// fromZero says that the first point is no baseline: its calls count, or have been counted in an earlier window.
	fromZero bool
	// bridge is set if the series has come back after a gap. Unless that is shared, the first point is from before it.
	bridge *bridge
}

// total returns the series that holds all the calls of a family. Only exponential buckets do not include each other.
func (f member) total() *lane {
	if f.Measure != messages.Family_LATENCY_NEAR {
		return &f.lanes[len(f.lanes)-1]
	}
	total := &lane{}
	for _, bucket := range f.lanes {
		for _, p := range bucket.points {
			i, found := slices.BinarySearchFunc(total.points, p, func(a, b point) int { return cmp.Compare(a.at, b.at) })
			if !found {
				total.points = slices.Insert(total.points, i, point{at: p.at})
			}
			total.points[i].value = saturate.Add(total.points[i].value, p.value)
		}
	}
	return total
}

func (c *count) trackOf(f member) *track {
	l := f.total()
	from, to := l.within(c.window)
	recent, _ := l.within(max(c.window, Lookback) - Lookback)
	if c.whole {
		recent = max(recent-1, 0)
	}
	t := &track{member: f, points: l.points[recent:to], first: from - recent}
	if len(t.points) > 0 && c.startedBefore(f, t.points[0].at) {
		t.zero = f.Start
	}
	if len(t.points) > 0 && !f.Delta {
		began := t.points[0].at
		t.fromZero = ipc.WindowOf(began)+1 < c.window || c.fromZero(f, began)
	}
	if t.first == 0 && len(t.points) > 0 && !isLatency(f) {
		t.bridge = c.bridgeOf(f, t.points[0])
	}
	if t.crosses() {
		t.points = slices.Concat([]point{t.bridge.start(l.bound)}, t.points)
		t.first = 1
		t.fromZero = true
	}
	return t
}

// crosses reports whether the track's first step is across a gap.
func (t *track) crosses() bool { return t.bridge != nil && !t.bridge.shared }

// current is how many points lie in the window.
func (t *track) current() int { return len(t.points) - t.first }

// beginning is the time after which the track accounts for the calls.
func (t *track) beginning() int64 { return cmp.Or(t.zero, t.points[0].at) }

func (t *track) end() int64 { return t.points[len(t.points)-1].at }

// deltasUntil returns the window's values up to a time.
func (t *track) deltasUntil(until int64) *bySlot {
	gains := &bySlot{}
	for _, p := range t.points[t.first:] {
		if p.at <= until {
			gains.add(p.at, p.value)
		}
	}
	return gains
}

// search returns the index of the first point at or after a time.
func (t *track) search(at int64) int {
	return sort.Search(len(t.points), func(i int) bool { return t.points[i].at >= at })
}

// resets reports whether the counter may have been reset between two times.
func (t *track) resets(from, to int64) bool {
	for i := max(t.search(from), 1); i < len(t.points) && t.points[i-1].at <= to; i++ {
		if t.points[i].value < t.points[i-1].value {
			return true
		}
	}
	return false
}

// discord is the share of two series' samples that a single counter could not have given.
func discord(a, b *track) float64 {
	kinship := kinshipOf(a.Family, b.Family)
	switch {
	case kinship == replicas:
		return 0
	case kinship == strangers, inOneScrape(a, b):
		return unrelated
	case kinship == incomparable && (a.beginning() > b.end()+skew || b.beginning() > a.end()+skew):
		return unrelated
	}
	var checked, contradicted float64
	for _, pair := range [2][2]*track{{a, b}, {b, a}} {
		for _, p := range pair[0].points {
			if p.value == 0 {
				continue // every counter begins so
			}
			checked++
			if contradicts(pair[0], p, pair[1]) {
				contradicted++
			}
		}
	}
	return contradicted / max(checked, 1)
}

func inOneScrape(a, b *track) bool {
	if a.Provenance.Way != b.Provenance.Way || a.Provenance.Sender != b.Provenance.Sender {
		return false
	}
	sampled := a.points
	if a.crosses() {
		sampled = sampled[1:] // the first may only stand for a series that did not exist yet
	}
	return slices.ContainsFunc(sampled, func(p point) bool {
		i := b.search(p.at - oneScrape)
		return i < len(b.points) && b.points[i].at <= p.at+oneScrape
	})
}

// contradicts reports whether a point of one series lies outside the values that another had round that time.
func contradicts(own *track, p point, other *track) bool {
	if i := other.search(p.at); i < len(other.points) && other.points[i].at == p.at {
		return other.points[i].value != p.value
	}
	falls := func(earlier, later point) bool {
		return later.value < earlier.value && !own.resets(earlier.at, later.at) && !other.resets(earlier.at, later.at)
	}
	before := other.search(p.at-skew) - 1
	after := other.search(p.at + skew)
	return before >= 0 && falls(other.points[before], p) || after < len(other.points) && falls(p, other.points[after])
}

// step is a point of a copy, and what the copy alone would count for it.
type step struct {
	point
	copy     int
	increase uint64
	reset    bool
}

func stepsOf(copies []*track) (steps []step) {
	for n, t := range copies {
		last := t.points[0].value
		if t.fromZero {
			last = 0
		}
		for _, p := range t.points {
			reset := p.value < last
			if reset {
				last = 0
			}
			steps = append(steps, step{point: p, copy: n, increase: p.value - last, reset: reset})
			last = p.value
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return steps
}

// mergedIncrease follows the highest value that any copy has shown, so each call counts where it was first seen.
// It also returns what the copies would add up to. No step counts for more than in its own series.
func (c *count) mergedIncrease(copies []*track) (once bySlot, apart uint64) {
	steps := stepsOf(copies)
	first := &steps[0]
	current := ipc.WindowOf(first.at) == c.window
	if current && slices.ContainsFunc(copies, func(t *track) bool { return t.zero != 0 && t.zero < first.at }) {
		first.increase = first.value
	}
	level := first.value - first.increase
	if current && level > 0 {
		c.noteBaseline(copies[0].member, first.point)
	}
	// After one copy shows a reset, the others' next points may show the same one, or be from just before it.
	var resetAt int64
	sinceReset := make([]int, len(copies))
	previous := make([]int64, len(copies))
	resumed := false
	for i, s := range steps {
		behind := resetAt != 0 && (sinceReset[s.copy] == 0 || previous[s.copy] < resetAt+skew && s.reset)
		if s.reset && (!behind || previous[s.copy] == resetAt) {
			level = 0
			resetAt = s.at
			clear(sinceReset)
		}
		gain := min(s.increase, max(s.value, level)-level)
		if behind && !s.reset {
			gain = 0
		}
		level += gain
		sinceReset[s.copy]++
		previous[s.copy] = s.at
		if ipc.WindowOf(s.at) == c.window {
			if t := copies[s.copy]; !resumed && t.crosses() {
				resumed = true
				c.cross(t.member, t.bridge, s.at, gain)
			} else if i > 0 {
				c.noteGap(t.member, ipc.WindowOf(steps[i-1].at), s.at, gain)
			}
			once.add(s.at, gain)
			apart = saturate.Add(apart, s.increase)
		}
	}
	return once, apart
}
