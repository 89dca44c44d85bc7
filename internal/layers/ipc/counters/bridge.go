package counters

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// LongestGap is how many windows a bridge may span: a day. After a longer gap a sample is a baseline.
const LongestGap = 288

// Horizon is the windows that a bridge to or from this one can rest on.
func Horizon(w topology.Window) topology.Range {
	const reach = LongestGap + Lookback
	return topology.Range{From: max(w, reach) - reach, To: w + reach + 1}
}

// bridge is what a family had counted before a gap: a time, longer than Lookback, in which its target gave no sample.
type bridge struct {
	// from is the target's last window before the gap.
	from topology.Window
	// shared says that its process was seen meanwhile by another way, which may have counted the calls.
	shared bool
	// last holds the last sample of each bound, or a later one of a copy. It is empty for a family that began during
	// the gap.
	last map[float64]point
	// copiesIn holds the targets of the copies that it had before the gap.
	copiesIn []uint64
	// guessed is the calls that are left to copies which only their values show to be such.
	guessed uint64
	// founded is false if the samples before the gap have expired.
	founded bool
}

// start is the point from which a series is counted.
func (b *bridge) start(bound float64) point {
	if last, found := b.last[bound]; found {
		return last
	}
	return point{at: b.from.Start().UnixNano()}
}

// ReadLog passes each stored block of a window to visit.
type ReadLog func(w topology.Window, visit func(*messages.Samples) error) error

// BridgeGaps finds the earlier samples of the targets that have come back in a window. It must precede Calls.
// It reads nothing if there are none, or if they have been found before.
func (store *SeriesStore) BridgeGaps(w topology.Window, read ReadLog) error {
	p := store.pages[w]
	if p == nil {
		return nil
	}
	wanted := map[topology.Window]map[uint64]*bridge{}
	for own, families := range p.byTarget {
		from, known := store.roster.before(own, w)
		if !known || from+Lookback >= w {
			for i := 0; i < len(families) && len(p.bridges) > 0; i++ {
				p.dropBridge(families[i].family)
			}
			continue
		}
		for _, f := range families {
			if built := p.bridges[f.family]; built != nil && built.from == from {
				continue
			}
			if wanted[from] == nil {
				wanted[from] = map[uint64]*bridge{}
			}
			p.bridges[f.family] = &bridge{from: from, last: map[float64]point{}}
			p.edgeOf[f.family].result = nil
			wanted[from][f.id] = p.bridges[f.family]
		}
	}
	for from, bridges := range wanted {
		if err := findLast(from, bridges, read); err != nil {
			return err
		}
	}
	if len(p.bridges) > 0 {
		store.noteShared(w)
	}
	return nil
}

func (store *SeriesStore) noteShared(w topology.Window) {
	p := store.pages[w]
	for _, families := range p.byTarget {
		for _, f := range families {
			if bridge := p.bridges[f.family]; bridge != nil && bridge.shared != store.seenDuring(bridge, f, w) {
				bridge.shared = !bridge.shared
				p.edgeOf[f.family].result = nil
			}
		}
	}
}

// seenDuring reports whether a family's process, or the target of a copy, gave samples in a gap that ends in a window.
func (store *SeriesStore) seenDuring(gap *bridge, f member, end topology.Window) bool {
	seen := func(id uint64) bool {
		last, _ := store.roster.before(id, end)
		return last > gap.from
	}
	processes := processesOf(f.Family)
	return slices.ContainsFunc(processes[:], seen) || slices.ContainsFunc(gap.copiesIn, seen)
}

func (p *page) dropBridge(f *family) {
	if p.bridges[f] != nil {
		delete(p.bridges, f)
		p.edgeOf[f].result = nil
	}
}

// outdateBridges drops those that may start at a new sample of this window.
func (store *SeriesStore) outdateBridges(w topology.Window) {
	for later, p := range store.pages {
		if later <= w+Lookback {
			continue
		}
		for f, bridge := range p.bridges {
			if w <= bridge.from && bridge.from <= w+Lookback {
				p.dropBridge(f)
			}
		}
	}
}

// resumedAfter lists the windows, beyond Lookback, that end a gap which a sample of this one may shorten. Its copy may
// have stopped a little earlier, so the targets and processes of those windows are looked at too.
func (store *SeriesStore) resumedAfter(w topology.Window) (resumed []topology.Window) {
	if store.latest <= w+Lookback {
		return nil
	}
	ids := map[uint64]bool{}
	for earlier := store.Reach(w).From; earlier <= w; earlier++ {
		if p := store.pages[earlier]; p != nil {
			maps.Copy(ids, p.sighted)
		}
	}
	for id := range ids {
		last, _ := store.roster.before(id, w+1)
		for last <= w+Lookback {
			next, found := store.roster.after(id, last)
			if !found {
				break
			}
			if next > max(last, w)+Lookback && !slices.Contains(resumed, next) {
				resumed = append(resumed, next)
			}
			last = next
		}
	}
	return resumed
}

// bridgeOf returns the bridge to a series' first sample in the window, or nil if it needs none.
func (c *count) bridgeOf(f member, first point) *bridge {
	bridge := c.pages[c.window].bridges[f.family]
	if bridge == nil || !bridge.founded || len(bridge.last) == 0 && c.fromZero(f, first.at) {
		return nil
	}
	return bridge
}

// cross returns how many of the calls in a gap that ends at a time count, and notes the doubt about them.
func (c *count) cross(f member, bridge *bridge, at int64, n uint64) uint64 {
	if bridge.shared {
		c.doubt(f, n)
		return 0
	}
	c.doubt(f, bridge.guessed)
	c.noteGap(f, bridge.from, at, n)
	return n
}

// noteGap notes calls that count at a time, if they may have been made in a whole window before this one.
func (c *count) noteGap(f member, from topology.Window, at int64, n uint64) {
	if from == 0 || from+1 >= c.window || n == 0 || !countsCalls(f) {
		return
	}
	if c.bridged == nil {
		c.bridged = map[topology.Window]*calls.Events{}
	}
	if c.bridged[from] == nil {
		c.bridged[from] = &calls.Events{}
	}
	c.bridged[from].Add(slotOf(at), calls.Requests, n)
}

// reconcileGaps leaves the copies of a counter their bridges only if all of them had a gap.
func (c *count) reconcileGaps(copies []*track) {
	unbroken := slices.ContainsFunc(copies, func(t *track) bool { return t.bridge == nil && t.first > 0 })
	var shared *track
	for _, t := range copies {
		switch {
		case t.crosses() && unbroken:
			t.points = t.points[1:]
			t.first = 0
			t.fromZero = false
			t.bridge = nil
		case t.bridge != nil:
			shared = t
			t.fromZero = t.crosses()
		}
	}
	if shared != nil && !unbroken && !slices.ContainsFunc(copies, (*track).crosses) {
		c.doubt(shared.member, rise(shared.bridge.start(shared.total().bound).value, shared.points[0].value))
	}
}

// rise is the calls between two values of a counter. A decrease is a reset.
func rise(earlier, later uint64) uint64 {
	if later < earlier {
		return later
	}
	return later - earlier
}
