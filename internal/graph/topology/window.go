package topology

import (
	"iter"
	"math"
	"time"
)

// Window numbers a five-minute span of event time from the Unix epoch.
// Window 0 also holds the records that carry no time.
type Window uint32

// Period numbers an aligned six hours. Decisions about a window rest on its period and the one on either side.
type Period uint32

// The sizes of windows and periods.
const (
	WindowSeconds    = 300
	WindowsPerPeriod = 72
	// LastWindow is past any time that a record may carry.
	LastWindow = Window(math.MaxInt32)
)

// WindowAt is the window that holds a time in Unix seconds.
func WindowAt(seconds int64) Window {
	return Window(min(uint64(max(seconds, 0))/WindowSeconds, uint64(LastWindow)))
}

// Start is the window's first instant.
func (w Window) Start() time.Time { return time.Unix(int64(w)*WindowSeconds, 0).UTC() }

// Period is the period that holds the window.
func (w Window) Period() Period { return Period(w / WindowsPerPeriod) }

// Near is the window and its neighbours: two records of one call may be stamped that far apart.
func (w Window) Near() Range { return Range{From: max(w, 1) - 1, To: w + 2} }

// Range is the period's windows.
func (p Period) Range() Range {
	return Range{From: Window(p) * WindowsPerPeriod, To: Window(p+1) * WindowsPerPeriod}
}

// Around lists the period and its neighbours.
func (p Period) Around() []Period {
	if p == 0 {
		return []Period{0, 1}
	}
	return []Period{p - 1, p, p + 1}
}

// Horizon is the windows of the period and its neighbours.
func (p Period) Horizon() Range {
	return Range{From: p.Around()[0].Range().From, To: (p + 1).Range().To}
}

// Range is a half-open range of windows.
type Range struct{ From, To Window }

// RangeOf widens a half-open range of time to whole windows.
func RangeOf(from, to time.Time) Range {
	return Range{From: WindowAt(from.Unix()), To: WindowAt(to.Add(WindowSeconds*time.Second - 1).Unix())}
}

// Contains reports whether the window is in the range.
func (s Range) Contains(w Window) bool { return s.From <= w && w < s.To }

// Empty reports whether the range has no window.
func (s Range) Empty() bool { return s.From >= s.To }

// Within returns the part of the range that lies in another, which may be empty.
func (s Range) Within(other Range) Range {
	return Range{From: max(s.From, other.From), To: min(s.To, other.To)}
}

// Covers reports whether all of another range is in this one.
func (s Range) Covers(other Range) bool { return s.From <= other.From && other.To <= s.To }

// Union is the least range that covers both. An empty one adds nothing.
func (s Range) Union(other Range) Range {
	switch {
	case s.Empty():
		return other
	case other.Empty():
		return s
	}
	return Range{From: min(s.From, other.From), To: max(s.To, other.To)}
}

// Windows yields each window of the range.
func (s Range) Windows() iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for w := s.From; w < s.To; w++ {
			if !yield(w) {
				return
			}
		}
	}
}

// Stretch is a half-open range of Unix seconds.
type Stretch struct{ From, Until int64 }

// Stretch is the window's seconds.
func (w Window) Stretch() Stretch {
	return Stretch{From: int64(w) * WindowSeconds, Until: (int64(w) + 1) * WindowSeconds}
}

// Within returns the part of the stretch that lies in another.
func (s Stretch) Within(other Stretch) Stretch {
	return Stretch{From: max(s.From, other.From), Until: min(s.Until, other.Until)}
}
