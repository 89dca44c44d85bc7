package upload

import (
	"cmp"
	"slices"
)

// mostPeriods bounds what is remembered of an input's waiting records.
const mostPeriods = 8

// Period is the Unix seconds from First to Last, both included. The zero value is empty.
type Period struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Empty reports whether it is the zero value.
func (p Period) Empty() bool { return p == Period{} }

func (p Period) holds(second int64) bool { return p.First <= second && second <= p.Last }

func (p Period) overlaps(other Period) bool { return p.First <= other.Last && other.First <= p.Last }

func (p *Period) include(second int64) {
	if p.Empty() {
		*p = Period{second, second}
	}
	p.First = min(p.First, second)
	p.Last = max(p.Last, second)
}

// Periods is in order of time.
type Periods []Period

// Overlap reports whether any shares a second with another period.
func (all Periods) Overlap(other Period) bool { return slices.ContainsFunc(all, other.overlaps) }

// With returns periods that cover both. Where they would be too many, it joins the closest.
func (all Periods) With(others ...Period) Periods {
	sorted := slices.Concat(all, others)
	slices.SortFunc(sorted, func(a, b Period) int { return cmp.Compare(a.First, b.First) })
	var joined Periods
	for _, next := range sorted {
		joined = append(joined, next)
		if last := len(joined) - 1; last > 0 && joined[last-1].overlaps(next) {
			joined = joined.join(last)
		} else if len(joined) > mostPeriods {
			joined = joined.join(joined.closest())
		}
	}
	return joined
}

// closest returns the period with the shortest gap before it.
func (all Periods) closest() int {
	gap := func(i int) int64 { return all[i].First - all[i-1].Last }
	best := 1
	for i := 2; i < len(all); i++ {
		if gap(i) < gap(best) {
			best = i
		}
	}
	return best
}

// join makes a period part of the one before it.
func (all Periods) join(i int) Periods {
	all[i-1].include(all[i].Last)
	return slices.Delete(all, i, i+1)
}

// without returns the parts of the periods that are outside another.
func (all Periods) without(other Period) (outside Periods) {
	for _, p := range all {
		if p.First < other.First {
			outside = append(outside, Period{p.First, min(p.Last, other.First-1)})
		}
		if p.Last > other.Last {
			outside = append(outside, Period{max(p.First, other.Last+1), p.Last})
		}
	}
	return outside
}
