package counters

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// addEdge counts each counter once, though it may have come by several ways, as several series.
func (c *count) addEdge(e *edge) {
	candidates := c.gather(e)
	defer clear(candidates)
	oneWay := !slices.ContainsFunc(candidates, func(f member) bool {
		return termsOf(f.Family) != termsOf(candidates[0].Family)
	})
	// Mostly all come one way. Then only the series of one process need to be compared.
	order := func(a, b member) int {
		if order := cmp.Compare(a.Provenance.Meaning, b.Provenance.Meaning); order != 0 || !oneWay {
			return order
		}
		return cmp.Compare(processOf(a.Family), processOf(b.Family))
	}
	slices.SortFunc(candidates, order)
	for alike := range topology.Runs(candidates, func(a, b member) bool { return order(a, b) == 0 }) {
		if len(alike) > 1 {
			c.addAlike(alike)
		} else if !alike[0].earlier {
			c.add(alike[0])
		}
	}
}

// gather counts the families that cannot be compared, and returns the others. Those that were last seen in the
// windows before are among them, since their calls may not have reached a copy by then.
func (c *count) gather(e *edge) []member {
	c.visits++
	candidates := c.candidates[:0]
	for _, f := range e.members {
		f.visited = c.visits
		c.replicated = c.replicated || f.Provenance.GetOriginal() != 0
		if isComparable(f) && !c.pastOf(f).matters() {
			candidates = append(candidates, f)
		} else {
			c.add(f)
		}
	}
	for back := topology.Window(1); back <= min(Lookback, c.window); back++ {
		before := c.pages[c.window-back]
		if before == nil || before.edges[e.key] == nil {
			continue
		}
		for _, f := range before.edges[e.key].members {
			if f.visited != c.visits && isComparable(f) && c.pages[c.window].edgeOf[f.family] == nil {
				f.visited = c.visits
				f.earlier = true
				candidates = append(candidates, f)
			}
		}
	}
	c.candidates = candidates
	return candidates
}

// isComparable leaves out what format 1 stored.
func isComparable(f member) bool {
	return f.Provenance != nil && len(f.lanes) > 0
}

// addAlike counts families of one meaning.
func (c *count) addAlike(alike []member) {
	slices.SortFunc(alike, func(a, b member) int { return cmp.Compare(a.id, b.id) }) // whatever order they came in
	var counters []*counter
	var deltas []*track
	for _, f := range alike {
		switch t := c.trackOf(f); {
		case len(t.points) == 0:
			c.add(f) // some of its buckets may have samples
		case f.Delta:
			deltas = append(deltas, t)
		default:
			counters = place(counters, t)
		}
	}
	for _, each := range counters {
		c.addCounter(each)
	}
	c.addDeltas(deltas, counters)
}

// counter is the series that are copies of each other.
type counter struct {
	copies []*track
	// guessed says that only their values show it.
	guessed bool
}

// place adds a series to the counter that it agrees with best, or makes it a new one.
func place(counters []*counter, t *track) []*counter {
	var best *counter
	least := tolerated
	for _, each := range counters {
		if discord := each.discord(t); discord < least {
			best = each
			least = discord
		}
	}
	if best == nil {
		return append(counters, &counter{copies: []*track{t}})
	}
	best.guessed = best.guessed || !slices.ContainsFunc(best.copies, func(other *track) bool {
		return kinshipOf(t.Family, other.Family) > incomparable
	})
	best.copies = append(best.copies, t)
	return counters
}

func (k *counter) discord(t *track) (worst float64) {
	for _, other := range k.copies {
		worst = max(worst, discord(t, other))
	}
	return worst
}

func (c *count) addCounter(k *counter) {
	fullest := slices.MaxFunc(k.copies, func(a, b *track) int { return cmp.Compare(a.current(), b.current()) })
	if fullest.current() == 0 {
		return
	}
	if len(k.copies) == 1 || isLatency(fullest.member) {
		c.add(fullest.member)
		return
	}
	c.reconcileGaps(k.copies)
	once, apart := c.mergedIncrease(k.copies)
	c.addCalls(fullest.member, &once)
	if k.guessed {
		c.doubt(fullest.member, apart-once.total())
	}
}

// addDeltas counts series of increases, whose values cannot be compared with a counter's.
func (c *count) addDeltas(deltas []*track, counters []*counter) {
	for i, t := range deltas {
		if t.current() == 0 {
			continue
		}
		closest := strangers
		until := t.points[len(t.points)-1].at
		for _, each := range counters {
			for _, other := range each.copies {
				if other.current() == 0 {
					continue
				}
				kinship := kinshipOf(t.Family, other.Family)
				closest = max(closest, kinship)
				if kinship >= sameProcess {
					until = min(until, other.beginning())
				}
			}
		}
		repeats := func(other *track) bool { return other.current() > 0 && kinshipOf(t.Family, other.Family) == replicas }
		switch {
		case slices.ContainsFunc(deltas[:i], repeats):
		case closest >= sameProcess && !isLatency(t.member):
			c.addCalls(t.member, t.deltasUntil(until))
		case closest == incomparable:
			c.add(t.member)
			c.doubt(t.member, t.deltasUntil(until).total())
		case closest == strangers:
			c.add(t.member)
		}
	}
}
