// Package rollup is the logic of keeping traffic for a long time: the resolutions, their blocks, how blocks are rolled
// up and chosen for a range, and when they expire. It has no I/O, clock or goroutine.
package rollup

import (
	"iter"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Level is a resolution. Each bucket of one lies within a bucket of the next. The values are stored.
type Level uint8

// The levels.
const (
	Windows Level = iota
	Hours
	Days
	// Weeks start on the 1st, 8th, 15th and 22nd, and the last runs to the month's end, so that they add up to months.
	Weeks
	Months
	// Levels is their number.
	Levels = 5
)

const (
	windowsPerHour = 3600 / topology.WindowSeconds
	windowsPerDay  = 24 * windowsPerHour
)

func (l Level) String() string { return [Levels]string{"5m", "1h", "1d", "1w", "1mo"}[l] }

// Noun names the level's buckets in a sentence.
func (l Level) Noun() string {
	return [Levels]string{"five-minute windows", "hours", "days", "weeks", "months"}[l]
}

// Bucket is the window, hour, day, week or month that holds a window, in UTC.
func (l Level) Bucket(w topology.Window) topology.Range {
	if l <= Days {
		size := [...]topology.Window{1, windowsPerHour, windowsPerDay}[l]
		return topology.Range{From: w - w%size, To: w - w%size + size}
	}
	year, month, day := w.Start().Date()
	on := func(month time.Month, day int) topology.Window {
		return topology.Window(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / topology.WindowSeconds)
	}
	switch first := 1 + (day-1)/7*7; {
	case l == Months:
		return topology.Range{From: on(month, 1), To: on(month+1, 1)}
	case first >= 22:
		return topology.Range{From: on(month, 22), To: on(month+1, 1)}
	default:
		return topology.Range{From: on(month, first), To: on(month, first+7)}
	}
}

// Widen returns the whole buckets that a span touches.
func (l Level) Widen(span topology.Range) topology.Range {
	if span.Empty() {
		return span
	}
	return topology.Range{From: l.Bucket(span.From).From, To: l.Bucket(span.To - 1).To}
}

// Periods returns the whole periods that a span touches.
func Periods(span topology.Range) topology.Range {
	if span.Empty() {
		return span
	}
	return topology.Range{From: span.From.Period().Range().From, To: (span.To - 1).Period().Range().To}
}

// Unit names one of a node's blocks. It holds a period of windows or of hours, or one day, week or month.
type Unit struct {
	Level Level
	Start topology.Window
}

// Unit is the one that holds a window.
func (l Level) Unit(w topology.Window) Unit {
	if l <= Hours {
		return Unit{l, w.Period().Range().From}
	}
	return Unit{l, l.Bucket(w).From}
}

// Range is the unit's windows.
func (u Unit) Range() topology.Range {
	if u.Level <= Hours {
		return u.Start.Period().Range()
	}
	return u.Level.Bucket(u.Start)
}

// Units yields those of the level that a span touches.
func (l Level) Units(span topology.Range) iter.Seq[Unit] {
	return func(yield func(Unit) bool) {
		for w := span.From; w < span.To; {
			unit := l.Unit(w)
			if !yield(unit) {
				return
			}
			w = unit.Range().To
		}
	}
}

// parent is the unit that this one is rolled up into. A month is its own.
func (u Unit) parent() Unit { return min(u.Level+1, Months).Unit(u.Start) }

// children yields the units that are rolled up into this one.
func (u Unit) children() iter.Seq[Unit] { return (u.Level - 1).Units(u.Range()) }
