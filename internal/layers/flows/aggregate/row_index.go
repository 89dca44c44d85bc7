package aggregate

import (
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/zeebo/xxh3"
)

// rowIndex finds the rows of a node in totals that only grow. Nodes go by NodeHash.
type rowIndex struct {
	numbers topology.Interner[uint64]
	// nodes goes by endpoint, and holds the number of its node.
	nodes []uint32
	// The rows of each node and side form a list, with places that count from 1. last goes by node, and earlier by row.
	last, earlier [][2]uint32
	// passing holds, for an intermediary that logged far ends, the nodes whose rows it logged.
	passing map[uint64]map[uint64]struct{}
	// standsFor holds, for a node, the addresses in whose place a decision may have put it.
	standsFor map[uint64][]uint64
	// rowOf goes by observation, and holds one more than the place of one of its rows.
	rowOf []uint32
}

func newRowIndex() *rowIndex {
	return &rowIndex{passing: map[uint64]map[uint64]struct{}{}}
}

func (x *rowIndex) bytes() int {
	if x == nil {
		return 0
	}
	return 28*len(x.last) + 4*(cap(x.nodes)+cap(x.rowOf)) + 8*cap(x.earlier) + 64*len(x.standsFor)
}

func (x *rowIndex) number(node uint64) uint32 {
	number := x.numbers.ID(node)
	if int(number) == len(x.last) {
		x.last = append(topology.Roomy(x.last), [2]uint32{})
	}
	return number
}

// catchUp takes in the endpoints and rows that are new.
func (x *rowIndex) catchUp(t *totals) {
	for _, endpoint := range t.Endpoints.Values[len(x.nodes):] {
		x.nodes = append(topology.Roomy(x.nodes), x.number(topology.NodeHash(endpoint)))
	}
	x.rowOf = append(x.rowOf, make([]uint32, len(t.Observations.Values)-len(x.rowOf))...)
	x.earlier = slices.Grow(x.earlier, len(t.Rows)-len(x.earlier))
	for i := len(x.earlier); i < len(t.Rows); i++ {
		row := &t.Rows[i]
		caller := x.nodes[row.Caller]
		callee := x.nodes[row.Callee]
		x.earlier = append(x.earlier, [2]uint32{topology.Out: x.last[caller][topology.Out], topology.In: x.last[callee][topology.In]})
		x.last[caller][topology.Out] = uint32(i + 1)
		x.last[callee][topology.In] = uint32(i + 1)
		x.rowOf[row.Observation] = uint32(i + 1)
		if via := t.Observations.Values[row.Observation].Via; via != "" {
			if x.passing[topology.NodeHash(via)] == nil {
				x.passing[topology.NodeHash(via)] = map[uint64]struct{}{}
			}
			x.passing[topology.NodeHash(via)][x.numbers.Values[caller]] = struct{}{}
		}
	}
}

// noteCandidates notes the nodes that may stand in the place of an address.
func (x *rowIndex) noteCandidates(address topology.Endpoint, candidates []string) {
	for _, candidate := range candidates {
		node := xxh3.HashString(candidate)
		if !slices.Contains(x.standsFor[node], topology.NodeHash(address)) {
			x.standsFor[node] = append(x.standsFor[node], topology.NodeHash(address))
		}
	}
}

// rowsOf lists, in order, every row that may become a link of these nodes. With each row come all of its pair.
func (x *rowIndex) rowsOf(nodes iter.Seq[uint64]) (rows []uint32) {
	seen := map[uint64]bool{}
	add := func(node uint64) {
		if seen[node] {
			return
		}
		seen[node] = true
		for side, row := range x.last[x.number(node)] {
			for ; row != 0; row = x.earlier[row-1][side] {
				rows = append(rows, row-1)
			}
		}
	}
	for node := range nodes {
		for _, raw := range append([]uint64{node}, x.standsFor[node]...) {
			add(raw)
			for caller := range x.passing[raw] {
				add(caller)
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}
