package oldtopology

import (
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// courseSampleSize is how many connections the clues keep of a course at a router. Stored clues depend on it.
const courseSampleSize = 64

// crossing is a course, which is the traffic from one address to another, at one router.
type crossing struct{ course, router uint64 }

// crossed is what one period shows of a crossing.
type crossed struct {
	windows windowSet
	// connections holds the lowest hashes, sorted.
	connections []uint32
	// thinned is set if the router samples packets, and so misses connections.
	thinned bool
}

// crossings is the clues about routers.
type crossings struct {
	keys Interner[crossing]
	seen []crossed
}

// learn reports whether anything was new.
func (c *crossings) learn(key crossing, more crossed) (changed bool) {
	i := int(c.keys.ID(key))
	if i == len(c.seen) {
		c.seen = append(Roomy(c.seen), crossed{})
	}
	known := &c.seen[i]
	changed = widen(&known.windows, more.windows) || more.thinned && !known.thinned
	known.thinned = known.thinned || more.thinned
	for _, connection := range more.connections {
		at, found := slices.BinarySearch(known.connections, connection)
		if at == courseSampleSize {
			break
		}
		if !found {
			kept := min(len(known.connections), courseSampleSize-1)
			known.connections = slices.Insert(known.connections[:kept], at, connection)
			changed = true
		}
	}
	return changed
}

// wordsInCrossing is how many words of Clues.crossings each one has.
const wordsInCrossing = 4

func (c *crossings) encode(out *messages.Clues) {
	out.Crossings = make([]uint64, 0, wordsInCrossing*len(c.seen))
	for i, key := range c.keys.Values {
		seen := &c.seen[i]
		out.Crossings = append(out.Crossings, key.course, key.router, seen.windows[0], seen.windows[1])
		out.CrossingSizes = append(out.CrossingSizes, uint32(len(seen.connections))<<1|uint32(bit(seen.thinned)))
		out.CrossingConnections = append(out.CrossingConnections, seen.connections...)
	}
}

func (c *crossings) decode(in *messages.Clues) {
	connections := in.CrossingConnections
	for i, size := range in.CrossingSizes {
		words := in.Crossings[wordsInCrossing*i:]
		seen := crossed{windows: windowSet(words[2:]), connections: connections[:size>>1], thinned: size&1 != 0}
		c.learn(crossing{course: words[0], router: words[1]}, seen)
		connections = connections[size>>1:]
	}
}
