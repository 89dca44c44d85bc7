package counters

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// LongestGap is how many windows a bridge may span: a day. After a longer gap a sample is a baseline.
const LongestGap = 288

// Horizon is the windows that a bridge to or from this one can rest on.
func Horizon(w topology.Window) topology.Span {
	const reach = LongestGap + Lookback
	return topology.Span{From: max(w, reach) - reach, To: w + reach + 1}
}

// gap is a time, longer than Lookback, in which a target gave no sample.
type gap struct {
	// from is the target's last window before it.
	from topology.Window
	// shared says that its process was seen meanwhile by another way, which may have counted the calls.
	shared bool
}

// bridge is what a family had counted before a gap.
type bridge struct {
	gap
	// last holds the last sample of each bound. It is empty for a family that began during the gap.
	last map[float64]point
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
func (b *Book) BridgeGaps(w topology.Window, read ReadLog) error {
	p := b.pages[w]
	if p == nil {
		return nil
	}
	wanted := map[topology.Window]map[uint64]*bridge{}
	for own, families := range p.byTarget {
		from, known := b.roster.before(own, w)
		if !known || from+Lookback >= w {
			for i := 0; i < len(families) && len(p.bridges) > 0; i++ {
				p.dropBridge(families[i].family)
			}
			continue
		}
		for _, f := range families {
			gap := gap{from: from, shared: b.seenBetween(f, from, w)}
			if built := p.bridges[f.family]; built != nil && built.gap == gap {
				continue
			}
			if wanted[from] == nil {
				wanted[from] = map[uint64]*bridge{}
			}
			p.bridges[f.family] = &bridge{gap: gap, last: map[float64]point{}}
			p.edgeOf[f.family].result = nil
			wanted[from][f.id] = p.bridges[f.family]
		}
	}
	for from, bridges := range wanted {
		if err := findLast(from, bridges, read); err != nil {
			return err
		}
	}
	return nil
}

// seenBetween reports whether a family's process gave samples after one window and before another.
func (b *Book) seenBetween(f member, from, to topology.Window) bool {
	for _, process := range processesOf(f.Family) {
		if last, _ := b.roster.before(process, to); last > from {
			return true
		}
	}
	return false
}

// findLast also reads the windows just before the target's last, since its series need not have stopped together.
func findLast(from topology.Window, bridges map[uint64]*bridge, read ReadLog) error {
	for back := topology.Window(0); back <= min(Lookback, from) && len(bridges) > 0; back++ {
		kept := false
		err := read(from-back, func(block *messages.Samples) error {
			if !sound(block) {
				return errDamaged
			}
			kept = kept || len(block.Times) > 0
			for i, index := range block.Family {
				// A log holds a time again only with a larger value, and after the smaller.
				found := bridges[block.Ids[index]]
				if found != nil && block.Times[i] >= found.last[block.Bounds[i]].at {
					found.last[block.Bounds[i]] = point{block.Times[i], uint64(block.Values[i])}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, each := range bridges {
			each.founded = each.founded || kept
		}
		maps.DeleteFunc(bridges, func(_ uint64, b *bridge) bool { return len(b.last) > 0 })
	}
	return nil
}

func (p *page) dropBridge(f *family) {
	if p.bridges[f] != nil {
		delete(p.bridges, f)
		p.edgeOf[f].result = nil
	}
}

// outdateBridges drops those that may start at a new sample of this window.
func (b *Book) outdateBridges(w topology.Window) {
	for later, p := range b.pages {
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

// resumedAfter lists the windows, beyond Lookback, in which a target or a process of this one next ends a gap.
func (b *Book) resumedAfter(w topology.Window) (resumed []topology.Window) {
	if b.pages[w] == nil || b.latest <= w+Lookback {
		return nil
	}
	for id := range b.pages[w].sighted {
		for last := w; last <= w+Lookback; {
			next, found := b.roster.after(id, last)
			if !found {
				break
			}
			if next > last+Lookback && !slices.Contains(resumed, next) {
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

// cross returns how many of the calls in a gap count, and notes the doubt about them.
func (c *count) cross(f member, bridge *bridge, n uint64) uint64 {
	if bridge.shared {
		c.doubt(f, n)
		return 0
	}
	if countsCalls(f) {
		if c.bridged == nil {
			c.bridged = map[topology.Window]uint64{}
		}
		c.bridged[bridge.from] = saturate.Add(c.bridged[bridge.from], n)
	}
	return n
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
