package aggregate

import "math/bits"

// A node with many rows is a hub. Its links are divided by peer among several sheets, its strips, so that one more
// link does not cost as much as all. Any other node has only strip 0.
//
// Totals only grow, and so does the number of strips. A window that has forgotten what it sent can therefore tell
// which sheets there may be.
const mostStrips = 256

// hubs goes by NodeHash.
type hubs map[uint64]hub

type hub struct {
	name string
	// strips is a power of two.
	strips int
}

// stripsFor returns how many a node needs from this row on, or zero if that does not change.
func stripsFor(row, rowsPerStrip uint32) int {
	strips := row / rowsPerStrip
	if row%rowsPerStrip != 0 || strips < 2 || strips > mostStrips || bits.OnesCount32(strips) != 1 {
		return 0
	}
	return int(strips)
}

func (h hubs) stripsOf(node uint64) int { return max(h[node].strips, 1) }

type stripSet [mostStrips / 64]uint64

func everyStrip() (all stripSet) {
	for i := range all {
		all[i] = ^uint64(0)
	}
	return all
}

func (s *stripSet) add(strip int) { s[strip/64] |= 1 << (strip % 64) }

func (s *stripSet) has(strip int) bool { return s[strip/64]&(1<<(strip%64)) != 0 }

// selection names some sheets of some nodes, which go by NodeHash.
type selection map[uint64]selected

type selected struct {
	name   string
	strips stripSet
}

// wholeNodes selects all the sheets of nodes whose names do not matter.
func wholeNodes(nodes []uint64) selection {
	all := make(selection, len(nodes))
	for _, node := range nodes {
		all[node] = selected{strips: everyStrip()}
	}
	return all
}
