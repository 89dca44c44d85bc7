package counters

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// findLast gives each bridge its family's samples from before the gap. It also reads the windows just before the
// target's last, since its series need not have stopped together.
func findLast(from topology.Window, bridges map[uint64]*bridge, read ReadLog) error {
	past := New(false)
	for back := topology.Window(0); back <= min(Lookback, from) && len(bridges) > 0; back++ {
		w := from - back
		kept := false
		err := read(w, func(block *messages.Samples) error {
			kept = kept || len(block.Times) > 0
			return past.Add(w, nil, block)
		})
		if err != nil {
			return err
		}
		if !kept {
			continue
		}
		for _, each := range bridges {
			each.founded = true
		}
		c := &count{SeriesStore: past, window: from, since: past.Reach(from).From, result: &result{}}
		for _, e := range past.pages[w].edges {
			c.foundBridges(e, bridges)
		}
	}
	return nil
}

// foundBridges completes those that start at a family of the edge, and takes them out of the map.
func (c *count) foundBridges(e *edge, bridges map[uint64]*bridge) {
	alike := map[uint32][]member{}
	for _, f := range e.members {
		if isComparable(f) && !f.Delta && !isLatency(f) {
			alike[f.Provenance.Meaning] = append(alike[f.Provenance.Meaning], f)
		}
	}
	for _, f := range e.members {
		found := bridges[f.id]
		if found == nil || len(f.lanes) == 0 {
			continue
		}
		delete(bridges, f.id)
		for _, l := range f.lanes {
			found.last[l.bound] = l.points[len(l.points)-1]
		}
		if isComparable(f) && !isLatency(f) {
			c.followCopies(found, f, alike[f.Provenance.Meaning])
		}
	}
}

// followCopies moves the start of a bridge to the last sample of any copy, since the calls up to it have been counted.
func (c *count) followCopies(gap *bridge, f member, alike []member) {
	bound := f.total().bound
	own := gap.last[bound]
	for _, other := range alike {
		kinship := kinshipOf(f.Family, other.Family)
		if other.id == f.id || kinship == strangers {
			continue
		}
		ours := c.plainTrack(f)
		theirs := c.plainTrack(other)
		if discord(ours, theirs) >= tolerated {
			continue
		}
		gap.copiesIn = append(gap.copiesIn, other.own)
		last := theirs.points[len(theirs.points)-1]
		if kinship == incomparable && isAhead(theirs, ours, own) {
			gap.guessed = max(gap.guessed, rise(own.value, last.value))
		}
		if isAhead(theirs, ours, own) && isFurther(last, gap.last[bound]) {
			gap.last[bound] = last
		}
	}
}

// plainTrack has all the samples that the store holds of a family.
func (c *count) plainTrack(f member) *track {
	t := &track{member: f, points: f.total().points}
	if c.startedBefore(f, t.points[0].at) {
		t.zero = f.Start
	}
	return t
}

// isAhead reports whether a copy has shown calls after a series' last sample.
func isAhead(theirs, ours *track, own point) bool {
	last := theirs.points[len(theirs.points)-1]
	if last.value > own.value {
		return !ours.resets(last.at-skew, own.at) || last.at > own.at
	}
	return last.at > own.at && theirs.resets(own.at, last.at)
}

// isFurther orders the samples of copies, whose clocks may differ a little.
func isFurther(p, than point) bool {
	if p.at > than.at+skew || p.at < than.at-skew {
		return p.at > than.at
	}
	return p.value > than.value || p.value == than.value && p.at > than.at
}
