package rollup

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	// lateness is how long after its end a period still gets records in the ordinary way.
	lateness = 20 * time.Minute
	// Grace is how long a backfill can be looked at in full detail, however old it is.
	Grace = Age(24 * time.Hour)
)

// Schedule finds the work that is due on one layer.
type Schedule struct {
	*Manifest
	*Policy
	Layer calls.Layer
	// Now is the machine's time. Whatever deletes goes by Trusted instead.
	Now, Trusted time.Time
	// Waiting holds the windows whose sheets are out of date.
	Waiting Runs
}

func (u *Schedule) dated() []Entry { return u.Within(u.Stored()) }

func (u *Schedule) waits(e *Entry) bool { return len(u.Waiting.Within(e.Period.Range())) > 0 }

// Settled lists the uncompacted periods that are over and have been left alone. Busy holds the other uncompacted ones, and all
// that is not over yet.
func (u *Schedule) Settled() (due []topology.Period, busy Runs) {
	open := topology.WindowAt(u.Now.Add(-lateness).Unix()).Period()
	busy = Runs{topology.Period(0).Range()}.With(topology.Range{From: open.Range().From, To: topology.LastWindow + 1})
	for _, e := range u.dated() {
		switch {
		case !e.Uncompacted:
		case u.CompactAfter > 0 && e.Period < open && !u.waits(&e) && u.Now.Sub(time.Unix(e.Touched, 0)) >= u.CompactAfter:
			due = append(due, e.Period)
		default:
			busy = busy.With(e.Period.Range())
		}
	}
	return due, busy
}

// aged reports whether a span is older than an age, is compacted, and has had its grace.
func (u *Schedule) aged(span topology.Range, age Age) bool {
	return age.passed(span.To.Start(), u.Trusted) && len(u.Waiting.Within(span)) == 0 && !slices.ContainsFunc(u.Within(span), func(e Entry) bool {
		touched := time.Unix(e.Touched, 0)
		return e.Uncompacted || touched.After(u.Confirmed) && !min(age, Grace).passed(touched, u.Trusted)
	})
}

// expiring is the span whose blocks of a level expire together, so that their parent has all its children or none.
func expiring(level Level, p topology.Period) topology.Range {
	return level.Unit(p.Range().From).parent().Range()
}

// Coarsen marks the levels that have expired, so that queries stop asking for them. It returns where, for each level.
func (u *Schedule) Coarsen() (expired map[Level]topology.Range) {
	expired = map[Level]topology.Range{}
	for level := range Months {
		for _, e := range u.dated() {
			if span := expiring(level, e.Period); e.Finest == level && u.aged(span, u.Retention.Keep[u.Layer][level]) {
				marked := u.Within(span)
				for i := range marked {
					marked[i].Finest = max(marked[i].Finest, level+1)
				}
				expired[level] = expired[level].Union(span)
			}
		}
	}
	return expired
}

// Redate gives the present time to the changes that a wrong clock has dated in the future, which would never expire.
// It reports whether there were any.
func (u *Schedule) Redate(future func(time.Time) bool) (changed bool) {
	for i := range u.Entries {
		entry := &u.Entries[i]
		if touched := time.Unix(entry.Touched, 0); touched.After(u.Now) && future(touched) {
			entry.Touched = u.Now.Unix()
			changed = true
		}
	}
	return changed
}

// Expired returns a level, and a span in which its blocks are to be deleted. The span is empty if there is none.
func (u *Schedule) Expired() (Level, topology.Range) {
	for level := range Level(Levels) {
		var all topology.Range
		for _, e := range u.dated() {
			span := expiring(level, e.Period)
			if e.Held == level && !all.Covers(span) && u.deletable(level, span) {
				if !all.Empty() && len(u.Within(topology.Range{From: all.To, To: span.From})) > 0 {
					break
				}
				all = all.Union(span)
			}
		}
		if !all.Empty() && len(u.Waiting.Within(all)) == 0 {
			return level, all
		}
	}
	return Windows, topology.Range{}
}

func (u *Schedule) deletable(level Level, span topology.Range) bool {
	return u.aged(span, u.Retention.Keep[u.Layer][level]) && !slices.ContainsFunc(u.Within(span), func(e Entry) bool {
		return e.Held < level || level < Months && e.Finest <= level || level == Months && e.Files || u.Layer != calls.Network && !e.SpansGone
	})
}

// Expire notes that a level's blocks in a span are gone.
func (s *Manifest) Expire(level Level, span topology.Range) {
	entries := s.Within(span)
	for i := range entries {
		entries[i].Held = max(entries[i].Held, min(level+1, Months))
		entries[i].Cold = false
	}
	if level < Months {
		return
	}
	s.Entries = slices.DeleteFunc(s.Entries, func(e Entry) bool { return span.Covers(e.Period.Range()) })
	for _, sets := range []map[string]Runs{s.Heard, s.Lost} {
		for feed, runs := range sets {
			if sets[feed] = runs.Without(Runs{span}); len(sets[feed]) == 0 {
				delete(sets, feed)
			}
		}
	}
}

// SpansExpired returns the first period whose spans are to be deleted, or nil.
func (u *Schedule) SpansExpired() *Entry {
	return u.first(func(e *Entry) bool {
		return u.Layer == calls.Trace && !e.SpansGone && u.aged(e.Period.Range(), u.Retention.Spans)
	})
}

// SamplesExpired returns the first period whose samples are to be summarised before they are deleted, or nil.
func (u *Schedule) SamplesExpired() *Entry {
	return u.first(func(e *Entry) bool {
		return u.Layer == calls.IPC && !e.SpansGone && u.aged(e.Period.Range(), u.Retention.Keep[calls.IPC][Windows])
	})
}

// Cooled returns the first period that is to go to the cold tier, or nil.
func (u *Schedule) Cooled() *Entry {
	return u.first(func(e *Entry) bool {
		return e.cooling(u.ColdAfter, u.Now) && !e.Uncompacted && !u.waits(e)
	})
}

// Stranded returns the first period whose files in the cold tier are no longer referred to, or nil.
func (u *Schedule) Stranded() *Entry {
	return u.first(func(e *Entry) bool { return e.Files && e.Held > Windows })
}

func (u *Schedule) first(wanted func(*Entry) bool) *Entry {
	entries := u.dated()
	for i := range entries {
		if wanted(&entries[i]) {
			return &entries[i]
		}
	}
	return nil
}
