package export

import (
	"maps"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	// lateWindows is how late a request may be reported and still be counted.
	lateWindows = 12
	// After a pause of this many windows, counting starts afresh.
	longestPause = 4 * lateWindows
)

// Counters turns sums over recent time into counters. Such a sum can fall, as when a late span shows who a callee was,
// so a counter grows only by what its sum adds to the highest so far. The zero value has counted nothing.
type Counters struct {
	// from is where the sums start, and zero while nothing is counted.
	from  topology.Window
	edges map[series]*counter
	// since is when counting last began. What was reported in the pause before it is missed.
	since time.Time
}

type counter struct {
	highest, total tally
	// present is set while the edge is in the sums.
	present bool
}

// Reader returns the edges of each call layer in a span. It must fail rather than leave any out.
type Reader func(topology.Range) ([]calls.Edge, error)

// Pause makes the next Update count nothing of what has happened until then.
func (c *Counters) Pause() { c.from = 0 }

// Update adds what has been reported since the last one. After an error, the next makes up for it.
func (c *Counters) Update(at time.Time, read Reader) error {
	now := topology.WindowAt(at.Unix())
	from := c.from
	counting := c.from != 0 && c.from <= now && now-c.from <= longestPause
	if !counting {
		from = now - lateWindows
	}
	edges, err := read(topology.Range{From: from, To: now + 1})
	if err != nil {
		return err
	}
	if !counting {
		c.since = at
	}
	c.from = from
	c.raise(talliesOf(edges), counting)
	if now-from < 2*lateWindows {
		return nil
	}
	return c.moveTo(now-lateWindows, read)
}

func (c *Counters) raise(sums map[series]tally, counting bool) {
	if c.edges == nil {
		c.edges = map[series]*counter{}
	}
	for key := range sums {
		if c.edges[key] == nil {
			c.edges[key] = &counter{}
		}
	}
	for key, edge := range c.edges {
		_, edge.present = sums[key]
		if !counting {
			edge.highest = sums[key]
		}
		for i, sum := range sums[key] {
			edge.total[i] += max(sum-edge.highest[i], 0)
			edge.highest[i] = max(sum, edge.highest[i])
		}
	}
}

// moveTo takes the oldest windows out of the sums, and forgets the edges that had nothing in them.
func (c *Counters) moveTo(from topology.Window, read Reader) error {
	edges, err := read(topology.Range{From: c.from, To: from})
	if err != nil {
		return err
	}
	maps.DeleteFunc(c.edges, func(_ series, edge *counter) bool { return !edge.present })
	for key, dropped := range talliesOf(edges) {
		if edge := c.edges[key]; edge != nil {
			for i, n := range dropped {
				edge.highest[i] = max(edge.highest[i]-n, 0)
			}
		}
	}
	c.from = from
	return nil
}
