package counters

import (
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// Affected lists the other windows whose calls a sample in this one may have changed.
func (b *Book) Affected(w topology.Window) (affected []topology.Window) {
	if b.whole {
		return slices.DeleteFunc(slices.Clone(b.counted), func(other topology.Window) bool { return other == w })
	}
	for later := w + 1; later < b.Reach(w).To; later++ {
		if b.pages[later] != nil && len(b.pages[later].edges) > 0 {
			affected = append(affected, later)
		}
	}
	return affected
}

// Calls returns the calls of a window whose Reach is in the book. Only the edges with new samples are counted again.
// The table must not be changed.
func (b *Book) Calls(w topology.Window) calls.Table {
	table := calls.Table{}
	if b.pages[w] == nil {
		return table
	}
	b.noteCounted(w)
	for key, e := range b.pages[w].edges {
		stats := e.stats
		if stats == nil {
			c := count{Book: b, window: w, since: b.Reach(w).From}
			for _, f := range e.members {
				c.add(f)
			}
			if stats = &c.stats; !c.provisional {
				e.stats = stats
			}
		}
		if stats.Requests|stats.Errors|stats.Connections > 0 {
			table[key] = stats
		}
	}
	return table
}

func (b *Book) noteCounted(w topology.Window) {
	if b.whole && !slices.Contains(b.counted, w) {
		b.counted = append(b.counted, w)
	}
}

func keyOf(f *messages.Family) calls.Key {
	key := calls.Key{
		Caller: calls.Node(topology.Service, f.Caller), Callee: calls.Node(topology.Service, f.Callee),
		Protocol: f.Protocol, Reporter: f.Reporter, Side: calls.AtCaller,
	}
	if f.Database {
		key.Callee = calls.Node(topology.Database, f.Callee)
	}
	if f.AtCallee {
		key.Side = calls.AtCallee
	} else if f.Undelivered {
		key.Side = calls.Undelivered
	}
	return key
}

// count sums the increases of one edge in one window.
type count struct {
	*Book
	window, since topology.Window
	stats         calls.Stats
	// provisional is set if a sample of another series, which tells of another scrape, could change the result.
	provisional bool
}

func (c *count) add(f member) {
	var below uint64
	var lower time.Duration
	for i := range f.lanes {
		l := &f.lanes[i]
		n := c.increase(f, l)
		switch f.Measure {
		case messages.Family_REQUESTS:
			if f.Failed {
				c.addCounts(f, calls.Counts{Requests: n, Errors: n})
			} else {
				c.addCounts(f, calls.Counts{Requests: n})
			}
		case messages.Family_ERRORS:
			c.addCounts(f, calls.Counts{Errors: n})
		case messages.Family_CONNECTIONS:
			c.stats.Connections = saturate.Add(c.stats.Connections, n)
		case messages.Family_LATENCY_NEAR:
			c.stats.Latency.AddBucket(duration(l.bound), duration(l.bound), n)
		case messages.Family_LATENCY_UP_TO:
			if from, to := l.within(c.window); from == to {
				continue // a bound of another time must not narrow this window's buckets
			}
			upper := duration(l.bound)
			if math.IsInf(l.bound, 1) {
				upper = lower
			}
			if upper > 0 { // a lone +Inf says nothing of durations
				c.stats.Latency.AddBucket(lower, upper, max(n, below)-below)
			}
			below, lower = max(n, below), upper
		}
	}
}

func (c *count) addCounts(f member, counts calls.Counts) {
	if counts != (calls.Counts{}) {
		c.stats.Add(f.Endpoint, counts)
	}
}

func duration(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), 1e6) * float64(time.Second))
}

// increase gives each step between two samples to the window of the later one.
func (c *count) increase(f member, l *lane) (sum uint64) {
	from, to := l.within(c.window)
	if from == to {
		return 0
	}
	var last uint64
	if from > 0 && ipc.WindowOf(l.points[from-1].at) >= c.since {
		last = l.points[from-1].value
	} else if !f.Delta && !c.fromZero(f, l.points[from].at) {
		last = l.points[from].value
	}
	for _, p := range l.points[from:to] {
		if f.Delta || p.value < last { // a decrease is a reset
			last = 0
		}
		sum = saturate.Add(sum, p.value-last)
		last = p.value
	}
	return sum
}

// fromZero judges a sample that has no predecessor: unless its series is known to be new, it is a baseline.
func (c *count) fromZero(f member, at int64) bool {
	own := c.targets[f.own]
	if f.Start > 0 && f.Start < at && ipc.WindowOf(f.Start) >= c.since || own.scrapedBefore(c.since, at) || c.targets[f.Target].scrapedBefore(c.since, at) {
		return true
	}
	c.provisional = true
	return c.whole && !own.repeated
}
