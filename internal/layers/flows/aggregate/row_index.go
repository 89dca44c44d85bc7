package aggregate

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// rowIndex finds the rows of a node in totals that only grow. Nodes go by NodeHash.
type rowIndex struct {
	numbers topology.Interner[uint64]
	// nodeOf goes by endpoint, and holds the number of its node.
	nodeOf []uint32
	nodes  []indexedNode
	// ends goes by row and side.
	ends [][2]rowEnd
	// passing holds, for an intermediary that logged far ends, the nodes whose rows it logged.
	passing map[uint64]map[uint64]struct{}
	// vias holds those intermediaries for each pair of nodes.
	vias map[[2]uint32][]topology.Endpoint
	// standsFor holds, for a node, the addresses in whose place a decision may have put it.
	standsFor map[uint64][]uint64
	// rowOf goes by observation, and holds one more than the place of one of its rows.
	rowOf []uint32

	rowsPerStrip uint32
	hubs         hubs
	// divided lists the hubs that have got more strips since it was last emptied.
	divided []string
}

// The rows of each node and side form a list, with places that count from 1.
type indexedNode struct {
	last [2]uint32
	rows uint32
	// irregular is set if the node's rows may make links with other ends: it may be renamed, or a gateway logged them.
	irregular bool
}

type rowEnd struct{ earlier, peer uint32 }

func newRowIndex(rowsPerStrip uint32) *rowIndex {
	return &rowIndex{
		passing: map[uint64]map[uint64]struct{}{}, vias: map[[2]uint32][]topology.Endpoint{},
		rowsPerStrip: rowsPerStrip, hubs: hubs{},
	}
}

func (x *rowIndex) bytes() int {
	return 36*len(x.nodes) + 4*(cap(x.nodeOf)+cap(x.rowOf)) + 16*cap(x.ends) +
		64*(len(x.standsFor)+len(x.vias))
}

func (x *rowIndex) number(node uint64) uint32 {
	number := x.numbers.ID(node)
	if int(number) == len(x.nodes) {
		x.nodes = append(topology.Roomy(x.nodes), indexedNode{})
	}
	return number
}

// catchUp takes in the endpoints and rows that are new.
func (x *rowIndex) catchUp(t *totals) {
	for _, endpoint := range t.Endpoints.Values[len(x.nodeOf):] {
		x.nodeOf = append(topology.Roomy(x.nodeOf), x.number(topology.NodeHash(endpoint)))
	}
	x.rowOf = append(x.rowOf, make([]uint32, len(t.Observations.Values)-len(x.rowOf))...)
	x.ends = slices.Grow(x.ends, len(t.Rows)-len(x.ends))
	for i := len(x.ends); i < len(t.Rows); i++ {
		x.addRow(t, &t.Rows[i])
	}
}

func (x *rowIndex) addRow(t *totals, row *Row) {
	place := uint32(len(x.ends) + 1)
	endpoints := [2]uint32{topology.Out: row.Caller, topology.In: row.Callee}
	via := t.Observations.Values[row.Observation].Via
	var ends [2]rowEnd
	for side, endpoint := range endpoints {
		node := &x.nodes[x.nodeOf[endpoint]]
		ends[side] = rowEnd{earlier: node.last[side], peer: x.nodeOf[endpoints[1-side]]}
		node.last[side] = place
		node.irregular = node.irregular || via != ""
		node.rows++
		if strips := stripsFor(node.rows, x.rowsPerStrip); strips > 0 {
			x.divide(t.Endpoints.Values[endpoint], strips)
		}
	}
	x.ends = append(x.ends, ends)
	x.rowOf[row.Observation] = place
	if via != "" {
		x.addVia(row, via)
	}
}

func (x *rowIndex) pairOf(row *Row) [2]uint32 {
	caller := x.nodeOf[row.Caller]
	callee := x.nodeOf[row.Callee]
	return [2]uint32{min(caller, callee), max(caller, callee)}
}

func (x *rowIndex) addVia(row *Row, via topology.Endpoint) {
	if pair := x.pairOf(row); !slices.Contains(x.vias[pair], via) {
		x.vias[pair] = append(x.vias[pair], via)
	}
	if x.passing[topology.NodeHash(via)] == nil {
		x.passing[topology.NodeHash(via)] = map[uint64]struct{}{}
	}
	x.passing[topology.NodeHash(via)][x.numbers.Values[x.nodeOf[row.Caller]]] = struct{}{}
}

func (x *rowIndex) divide(node topology.Endpoint, strips int) {
	x.hubs[topology.NodeHash(node)] = hub{name: node.Node(), strips: strips}
	x.divided = append(x.divided, node.Node())
}

// noteCandidates notes the nodes that may stand in the place of an address.
func (x *rowIndex) noteCandidates(address topology.Endpoint, candidates []string) {
	for _, candidate := range candidates {
		raw := topology.NodeHash(address)
		number := x.number(raw)
		x.nodes[number].irregular = true
		node := xxh3.HashString(candidate)
		if !slices.Contains(x.standsFor[node], raw) {
			x.standsFor[node] = append(x.standsFor[node], raw)
		}
	}
}

// rowsOf lists, in order, every row that may become a link of these sheets. With each row come all of its pair.
func (x *rowIndex) rowsOf(sheets selection) (rows []uint32) {
	others := map[uint64]struct{}{}
	for node, wanted := range sheets {
		rows = x.appendRows(rows, node, wanted.strips)
		for caller := range x.passing[node] {
			others[caller] = struct{}{}
		}
		for _, address := range x.standsFor[node] {
			others[address] = struct{}{}
			for caller := range x.passing[address] {
				others[caller] = struct{}{}
			}
		}
	}
	for node := range others {
		rows = x.appendRows(rows, node, everyStrip())
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func (x *rowIndex) appendRows(rows []uint32, hash uint64, wanted stripSet) []uint32 {
	number := x.number(hash)
	node := &x.nodes[number]
	strips := x.hubs.stripsOf(hash)
	for side, place := range node.last {
		for place != 0 {
			end := x.ends[place-1][side]
			strip := topology.StripOf(x.numbers.Values[end.peer], strips)
			if wanted.has(strip) || node.irregular || x.nodes[end.peer].irregular {
				rows = append(rows, place-1)
			}
			place = end.earlier
		}
	}
	return rows
}
