package rollup

import (
	"cmp"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Manifests holds the manifest of each layer.
type Manifests [calls.Layers]*Manifest

// LastChange is when a record last changed any layer, or the zero time.
func (s Manifests) LastChange() (last time.Time) {
	for _, manifest := range s {
		for _, entry := range manifest.Entries {
			if touched := time.Unix(entry.Touched, 0); touched.After(last) {
				last = touched
			}
		}
	}
	return last
}

// Longer returns the retention that keeps all that either keeps.
func (r Retention) Longer(other Retention) Retention {
	theirs := other.ages()
	for i, age := range r.ages() {
		*age = max(cmp.Or(*age, Forever), cmp.Or(*theirs[i], Forever))
	}
	return r
}

// ages points to each age, in the order of Rules.
func (r *Retention) ages() (ages []*Age) {
	for layer := range r.Keep {
		for level := range r.Keep[layer] {
			ages = append(ages, &r.Keep[layer][level])
		}
	}
	return append(ages, &r.Spans)
}

// Encode returns the ages in seconds, with zero for ever.
func (r Retention) Encode() (seconds []int64) {
	for _, age := range r.ages() {
		if *age == Forever {
			*age = 0
		}
		seconds = append(seconds, int64(time.Duration(*age)/time.Second))
	}
	return seconds
}

// DecodeRetention reads what Encode returns.
func DecodeRetention(seconds []int64) (r Retention, err error) {
	ages := r.ages()
	if len(seconds) != len(ages) {
		return r, ErrDamaged
	}
	for i, age := range ages {
		*age = cmp.Or(Age(time.Duration(seconds[i])*time.Second), Forever)
	}
	return r, nil
}

// Cut is a rule that a new retention shortens, or under which stored history is too old.
type Cut struct {
	Rule
	Was Age
	// Loses is the stored history that is too old under the rule. It may be empty.
	Loses topology.Range
}

// Cuts lists what a change of retention would delete at a time, and the rules that it shortens.
func (s Manifests) Cuts(before, after Retention, now time.Time) (cuts []Cut) {
	was := before.Rules()
	for i, rule := range after.Rules() {
		cut := Cut{Rule: rule, Was: was[i].Age}
		tooOld := func(_ *Entry, unit topology.Range) bool { return rule.Age.passed(unit.To.Start(), now) }
		if rule.What == spansKey {
			cut.Loses = s[calls.Trace].spansWhere(tooOld)
		} else {
			cut.Loses = s[i/Levels].blocksWhere(Level(i%Levels), tooOld)
		}
		if rule.Age < cut.Was || !cut.Loses.Empty() {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

// Spare is for a store that does not say what retention it had. Where it holds what this one would already have deleted,
// or never have taken, it had a longer one of unknown length. The result keeps that for ever.
func (s Manifests) Spare(r Retention) Retention {
	// Expiry takes a few minutes, and the last record may have come during them.
	last := s.LastChange().Add(-ClockTolerance)
	outlived := func(age Age, longest bool) func(*Entry, topology.Range) bool {
		return func(e *Entry, unit topology.Range) bool {
			touched := time.Unix(e.Touched, 0)
			if longest && age.passed(unit.To.Start(), touched) {
				return true
			}
			return age.passed(unit.To.Start(), last) && Grace.passed(touched, last)
		}
	}
	if !s[calls.Trace].spansWhere(outlived(r.Spans, false)).Empty() {
		r.Spans = Forever
		r.Keep[calls.Trace][Windows] = Forever
	}
	for layer, manifest := range s {
		ages := &r.Keep[layer]
		if !manifest.blocksWhere(Months, outlived(ages[Months], true)).Empty() {
			ages[Days] = Forever // one setting gives the days, the weeks and the months
		}
		for level := range Level(Levels) {
			if slices.Contains(ages[:level], Forever) || !manifest.blocksWhere(level, outlived(ages[level], false)).Empty() {
				ages[level] = Forever
			}
		}
	}
	return r
}

// blocksWhere bounds the periods that still have a level, and pass a test of them and of the unit in which they expire.
func (s *Manifest) blocksWhere(level Level, test func(*Entry, topology.Range) bool) topology.Range {
	return s.where(func(e *Entry) bool { return e.Finest <= level && test(e, expiring(level, e.Period)) })
}

// spansWhere is blocksWhere for the spans.
func (s *Manifest) spansWhere(test func(*Entry, topology.Range) bool) topology.Range {
	return s.where(func(e *Entry) bool { return !e.SpansGone && test(e, e.Period.Range()) })
}

func (s *Manifest) where(test func(*Entry) bool) (all topology.Range) {
	for _, e := range s.Within(s.Stored()) {
		if test(&e) {
			all = all.Union(e.Period.Range())
		}
	}
	return all
}
