package decide

import (
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
)

// exportWindows is how many windows a router may take to report a long connection again: 30 minutes, and one to spare.
const exportWindows = 7

// router is what the periods of a horizon show of one router on one course.
type router struct {
	facts []dated
	// connections is sorted, and lacks none below cutoff. own is those of the period being decided.
	connections, own []uint32
	cutoff           uint64
	active, ownTimes resolve.Activity
	thinned          bool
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
	var active resolve.Activity
	for _, r := range c {
		active.Union(r.active)
	}
	return len(other.own) == 0 || slices.ContainsFunc(c, other.meets) && other.ownTimes.Accompanies(active, exportWindows)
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
