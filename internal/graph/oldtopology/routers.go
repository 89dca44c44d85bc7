package oldtopology

import (
	"cmp"
	"math/bits"
	"slices"
)

// standing is what a verdict says of a router on a course. Zero means that its traffic is added to the others'.
type standing uint64

// The bits of a standing. They are stored.
const (
	// inSeries is a router that saw again what the added ones did. It counts only if it saw more than all those.
	inSeries standing = 1 << iota
	// doubted means that no set of routers is known to have seen each connection once.
	doubted
	standingBits = iota
)

func (c crossing) hash() uint64 { return Mix(c.course, c.router) >> standingBits << standingBits }

// exportWindows is how many windows a router may take to report a long connection again: 30 minutes, and one to spare.
const exportWindows = 7

// router is what the periods of a horizon show of one router on one course.
type router struct {
	crossing
	// connections is sorted, and lacks none below cutoff. own is those of the period being decided.
	connections, own []uint32
	cutoff           uint64
	active, ownTimes Activity
	thinned          bool
}

func (r *router) add(seen *crossed, period int, own bool) {
	active := seen.windows.activity(period)
	if own {
		r.own = seen.connections
		r.ownTimes = active
	}
	r.active.Union(active)
	r.thinned = r.thinned || seen.thinned
	r.cutoff = min(r.cutoff, cutoff(seen.connections, courseSampleSize))
	if r.connections == nil {
		r.connections = slices.Clip(seen.connections) // so that the next period's are added to a copy
		return
	}
	r.connections = append(r.connections, seen.connections...)
	slices.Sort(r.connections)
}

func (r *router) saw(connection uint32) bool {
	_, found := slices.BinarySearch(r.connections, connection)
	return found
}

func (r *router) meets(other *router) bool { return slices.ContainsFunc(r.connections, other.saw) }

// sawAs reports whether two routers logged the same connections in the same windows, as most in series do.
func (r *router) sawAs(other *router) bool {
	return r.active == other.active && slices.Equal(r.connections, other.connections)
}

// beside reports whether two routers are known to carry different connections. Routers that sample packets catch
// different connections by chance, and a sample proves nothing of hashes above its cutoff.
func (r *router) beside(other *router) bool {
	comparable := uint64(max(r.connections[0], other.connections[0])) < min(r.cutoff, other.cutoff)
	return comparable && !r.thinned && !other.thinned && !r.meets(other)
}

// cut is routers that lie beside each other, so that their traffic adds up.
type cut []*router

// grownFrom returns the cut that one router makes with as many others as fit.
func grownFrom(first *router, routers []*router) cut {
	c := cut{first}
	for _, r := range routers {
		if !slices.ContainsFunc(c, func(member *router) bool { return !member.beside(r) }) {
			c = append(c, r)
		}
	}
	return c
}

// missed counts the sampled connections of the period that passed no router of the cut.
func (c cut) missed(connections []uint32) (count int) {
	for _, connection := range connections {
		if !slices.ContainsFunc(c, func(r *router) bool { return r.saw(connection) }) {
			count++
		}
	}
	return count
}

// explains reports whether another router saw connections of the cut, and only while the cut did.
func (c cut) explains(other *router) bool {
	var active Activity
	for _, r := range c {
		active.Union(r.active)
	}
	for range exportWindows {
		active = active.near()
	}
	return len(other.own) == 0 || slices.ContainsFunc(c, other.meets) && other.ownTimes.within(active)
}

// bestCut returns the cut that misses least, and whether it is known to miss nothing. The routers are sorted, so
// neighbouring periods choose alike, and a connection that two routers stamp in different periods counts once.
func bestCut(routers []*router) (best cut, whole bool) {
	const triedRouters = 16
	if !slices.ContainsFunc(routers[1:], func(r *router) bool { return !r.sawAs(routers[0]) }) {
		return routers[:1], true
	}
	below := uint64(noCutoff)
	var connections []uint32
	for _, r := range routers {
		below = min(below, r.cutoff)
		connections = append(connections, r.own...)
	}
	slices.Sort(connections)
	connections = slices.DeleteFunc(slices.Compact(connections), func(c uint32) bool { return uint64(c) >= below })

	var least int
	for _, first := range routers[:min(len(routers), triedRouters)] {
		c := grownFrom(first, routers)
		missed := c.missed(connections)
		if best == nil || missed < least || missed == least && len(c) < len(best) {
			best = c
			least = missed
		}
	}
	// A router that samples packets misses connections, and its scaled counts make up for that.
	whole = least == 0 || best[0].thinned
	return best, whole && !slices.ContainsFunc(routers, func(r *router) bool { return !best.explains(r) })
}

// decideRouters returns the standings that are not zero, each in the low bits of its crossing's hash, sorted.
func decideRouters(periods []*Clues) []uint64 {
	type entry struct {
		crossing
		period, place int32
	}
	var entries []entry
	for period, clues := range periods {
		for place, key := range clues.crossings.keys.Values {
			entries = append(Roomy(entries), entry{key, int32(period), int32(place)})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.course != b.course {
			return cmp.Compare(a.course, b.course)
		}
		return cmp.Compare(a.router, b.router)
	})
	decided := int32(len(periods)-1) / 2 // the middle one, but for the very first period
	var standings []uint64
	var room []router
	var routers []*router
	for course := range Runs(entries, func(a, b entry) bool { return a.course == b.course }) {
		if course[0].router == course[len(course)-1].router {
			continue
		}
		room = slices.Grow(room[:0], len(course))
		routers = routers[:0]
		for same := range Runs(course, func(a, b entry) bool { return a.router == b.router }) {
			room = append(room, router{crossing: same[0].crossing, cutoff: noCutoff})
			r := &room[len(room)-1]
			for _, e := range same {
				r.add(&periods[e.period].crossings.seen[e.place], int(e.period), e.period == decided)
			}
			routers = append(routers, r)
		}
		standings = appendStandings(standings, routers)
	}
	slices.Sort(standings)
	return standings
}

func appendStandings(standings []uint64, routers []*router) []uint64 {
	added, whole := bestCut(routers)
	for _, r := range routers {
		var s standing
		if !slices.Contains(added, r) {
			s |= inSeries
		}
		if !whole {
			s |= doubted
		}
		if s != 0 && len(r.own) > 0 {
			standings = append(standings, r.hash()|uint64(s))
		}
	}
	return standings
}

// standingIndex says where the standings with each value of the top bits begin. Hashes are spread evenly, so it leaves
// a few to search, where a search of all would miss the cache at each step.
type standingIndex struct {
	starts []uint32
	shift  int
}

func indexStandings(standings []uint64) standingIndex {
	topBits := bits.Len(uint(len(standings) / 8))
	index := standingIndex{starts: make([]uint32, 1<<topBits+1), shift: 64 - topBits}
	for _, key := range standings {
		index.starts[key>>index.shift+1]++
	}
	for i := 1; i < len(index.starts); i++ {
		index.starts[i] += index.starts[i-1]
	}
	return index
}

func (r *ruling) standing(c crossing) standing {
	key := c.hash()
	bounds := r.standings.starts[key>>r.standings.shift:]
	near := r.GetStandings()[bounds[0]:bounds[1]]
	i, _ := slices.BinarySearch(near, key)
	if i == len(near) || near[i]-key >= 1<<standingBits {
		return 0
	}
	return standing(near[i] - key)
}
