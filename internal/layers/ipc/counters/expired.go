package counters

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
)

// past is what the summaries say of a series round the window that is counted.
type past struct {
	// own holds its stretches, and kin those of any series that may be a copy of it.
	own, kin []stretch
	// forgotten says that any sample of the window may have been counted.
	forgotten bool
}

func (p past) matters() bool { return len(p.own)+len(p.kin) > 0 || p.forgotten }

func (c *count) pastOf(f member) (p past) {
	if len(c.summaries) == 0 {
		return p
	}
	reach := c.Reach(c.window)
	for period := reach.From.Period(); period <= (reach.To - 1).Period(); period++ {
		summary := c.summaries[period]
		if summary == nil {
			continue
		}
		p.forgotten = p.forgotten || summary.forgotten.Has(c.window)
		if series := summary.series[f.id]; series != nil {
			p.own = extendWithin(p.own, series.stretches, reach)
		}
		p.kin = extendWithin(p.kin, summary.byKin[kinOf(f.Family)], topology.Range{From: c.window, To: c.window + 1})
	}
	if gap, found := c.expiredGap(f); found {
		p.kin = extend(p.kin, gap)
	}
	return p
}

// expiredGap returns the gap round the window, if samples that have expired may have bridged it.
func (c *count) expiredGap(f member) (gap stretch, found bool) {
	before, after := c.expiredAround(f)
	if f.Delta || before.at == 0 || bridged(before.at, after) {
		return gap, false
	}
	gap = stretch{first: before.at, last: point{at: after}}
	return gap, ipc.WindowOf(after) <= ipc.WindowOf(before.at)+LongestGap
}

// expiredAround returns where a series' expired samples last ended and next began, near the window. Zero means nowhere.
func (c *count) expiredAround(f member) (before point, after int64) {
	horizon := Horizon(c.window)
	for period := horizon.From.Period(); period <= (horizon.To - 1).Period(); period++ {
		summary := c.summaries[period]
		if summary == nil || summary.series[f.id] == nil {
			continue
		}
		for _, each := range summary.series[f.id].stretches {
			if ipc.WindowOf(each.last.at) <= c.window && each.last.at > before.at {
				before = each.last
			}
			if ipc.WindowOf(each.first) >= c.window && (after == 0 || each.first < after) {
				after = each.first
			}
		}
	}
	return before, after
}

func extendWithin(stretches, more []stretch, span topology.Range) []stretch {
	for _, each := range more {
		if ipc.WindowOf(each.first) < span.To && ipc.WindowOf(each.last.at) >= span.From {
			stretches = extend(stretches, each)
		}
	}
	return stretches
}

// increaseAfterExpiry is increase for a series whose samples, or whose neighbours, may have been counted and deleted.
func (c *count) increaseAfterExpiry(f member, l *lane, past past) (gains bySlot) {
	from, to := l.within(c.window)
	for i := from; i < to; i++ {
		p := l.points[i]
		if past.counted(f, p.at) {
			continue
		}
		n := c.stepAfterExpiry(f, l, i, past)
		if past.forgotten || covers(past.own, p.at) || covers(past.kin, p.at) {
			c.doubt(f, n)
		} else {
			gains.add(p.at, n)
		}
	}
	return gains
}

// counted reports whether the calls up to a sample are known to have been counted.
// A stretch's first sample was a baseline unless the counter had just started, and a delta counts only itself.
func (p past) counted(f member, at int64) bool {
	return slices.ContainsFunc(p.own, func(s stretch) bool {
		if f.Delta {
			return at == s.first || at == s.last.at
		}
		fromStart := f.Start > 0 && f.Start < s.first && bridged(f.Start, s.first)
		return at <= s.last.at && (at > s.first || fromStart)
	})
}

// covers reports whether a time lies in a stretch, after its first sample.
func covers(stretches []stretch, at int64) bool {
	return slices.ContainsFunc(stretches, func(s stretch) bool { return s.first < at && at <= s.last.at })
}

func (c *count) stepAfterExpiry(f member, l *lane, i int, past past) uint64 {
	p := l.points[i]
	if f.Delta {
		return p.value
	}
	var before point
	if i > 0 {
		before = l.points[i-1]
	}
	seen := false
	for _, s := range past.own {
		seen = seen || s.first == p.at
		if s.last.at < p.at && s.last.at > before.at {
			if isLatency(f) {
				return 0 // a summary has no buckets
			}
			before = s.last
		}
	}
	switch {
	case before.at != 0 && ipc.WindowOf(before.at) >= c.since:
	case seen, len(past.kin) > 0, !c.fromZero(f, p.at):
		return 0
	default:
		return p.value
	}
	return rise(before.value, p.value)
}
