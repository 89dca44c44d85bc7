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
func (w Window) Near() Span { return Span{From: max(w, 1) - 1, To: w + 2} }

// Span is the period's windows.
func (p Period) Span() Span {
	return Span{From: Window(p) * WindowsPerPeriod, To: Window(p+1) * WindowsPerPeriod}
}

// Around lists the period and its neighbours.
func (p Period) Around() []Period {
	if p == 0 {
		return []Period{0, 1}
	}
	return []Period{p - 1, p, p + 1}
}

// Horizon is the windows of the period and its neighbours.
func (p Period) Horizon() Span { return Span{From: p.Around()[0].Span().From, To: (p + 1).Span().To} }

// Span is a half-open range of windows.
type Span struct{ From, To Window }

// SpanOf widens a half-open range of time to whole windows.
func SpanOf(from, to time.Time) Span {
	return Span{From: WindowAt(from.Unix()), To: WindowAt(to.Add(WindowSeconds*time.Second - 1).Unix())}
}

// Contains reports whether the window is in the span.
func (s Span) Contains(w Window) bool { return s.From <= w && w < s.To }

// Empty reports whether the span has no window.
func (s Span) Empty() bool { return s.From >= s.To }

// Within returns the part of the span that lies in another, which may be empty.
func (s Span) Within(other Span) Span {
	return Span{From: max(s.From, other.From), To: min(s.To, other.To)}
}

// Covers reports whether all of another span is in this one.
func (s Span) Covers(other Span) bool { return s.From <= other.From && other.To <= s.To }

// Union is the least span that covers both. An empty one adds nothing.
func (s Span) Union(other Span) Span {
	switch {
	case s.Empty():
		return other
	case other.Empty():
		return s
	}
	return Span{From: min(s.From, other.From), To: max(s.To, other.To)}
}

// Windows yields each window of the span.
func (s Span) Windows() iter.Seq[Window] {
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
