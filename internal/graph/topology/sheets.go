package topology

import (
	"iter"

	"github.com/svcmap/svcmap/messages"
)

// Sheet is the links out of and into a node, or a strip of them: those with some of its peers.
//
// Traffic is kept with the caller, who alone has all that is needed to count it once. Only an intermediary keeps the
// traffic of its links in, for the join.
type Sheet struct {
	Node  Endpoint
	Strip int
	Sides [2]*messages.Links
}

// StripOf says which strip has the links with a peer, given by NodeHash. Their number is a power of two.
func StripOf(peer uint64, strips int) int { return int(peer & uint64(strips-1)) }

// ByNode yields each node with all its links. The blocks are reused.
func ByNode(flows []Flow) iter.Seq2[Endpoint, [2]*messages.Links] {
	return func(yield func(Endpoint, [2]*messages.Links) bool) {
		for sheet := range ByStrip(flows, func(Endpoint) int { return 1 }) {
			if !yield(sheet.Node, sheet.Sides) {
				return
			}
		}
	}
}

// ByStrip yields the sheets that have links, with each node divided into so many strips. The blocks are reused.
func ByStrip(flows []Flow, strips func(node Endpoint) int) iter.Seq[Sheet] {
	return func(yield func(Sheet) bool) {
		all := chainBySheet(flows, strips)
		sheet := Sheet{Sides: [2]*messages.Links{{}, {}}}
		for _, node := range all.nodes {
			sheet.Node = node.endpoint
			for strip, first := range all.first[node.from:node.to] {
				if first == [2]uint32{} {
					continue
				}
				sheet.Strip = strip
				all.fill(&sheet, Out, first[Out])
				all.fill(&sheet, In, first[In])
				if !yield(sheet) {
					return
				}
			}
		}
	}
}

// chains threads the flows of each sheet and side into a list, with indexes that count from 1.
type chains struct {
	flows []Flow
	nodes []chainedNode
	// first goes by sheet, and next by flow.
	first, next [][2]uint32
}

// chainedNode has the sheets from one place up to another.
type chainedNode struct {
	endpoint Endpoint
	from, to uint32
}

func chainBySheet(flows []Flow, strips func(Endpoint) int) *chains {
	c := &chains{flows: flows, next: make([][2]uint32, len(flows))}
	var numbers Interner[string]
	numbers.Reserve(len(flows) / 4)
	for i := range flows {
		ends := [2]Endpoint{Out: flows[i].Caller, In: flows[i].Callee}
		for side, endpoint := range ends {
			bare := endpoint.Bare()
			n := numbers.ID(string(bare[1:]))
			if int(n) == len(c.nodes) {
				c.addNode(bare, strips(bare))
			} else if bare.Kind().Intermediary() {
				c.nodes[n].endpoint = bare
			}
			sheet := c.nodes[n].from
			if count := c.nodes[n].to - sheet; count > 1 {
				sheet += uint32(StripOf(NodeHash(ends[1-side]), int(count)))
			}
			c.next[i][side] = c.first[sheet][side]
			c.first[sheet][side] = uint32(i + 1)
		}
	}
	return c
}

func (c *chains) addNode(endpoint Endpoint, strips int) {
	from := uint32(len(c.first))
	c.nodes = append(Roomy(c.nodes), chainedNode{endpoint, from, from + uint32(strips)})
	for range strips {
		c.first = append(Roomy(c.first), [2]uint32{})
	}
}

func (c *chains) fill(sheet *Sheet, side Side, first uint32) {
	block := sheet.Sides[side]
	block.Selves = block.Selves[:0]
	block.Peers = block.Peers[:0]
	block.Traits = block.Traits[:0]
	block.Counts = block.Counts[:0]
	block.Details = block.Details[:0]
	block.Answered = block.Answered[:0]
	block.Spreads = block.Spreads[:0]
	counted := side == Out || sheet.Node.Kind().Intermediary()
	for i := first; i != 0; i = c.next[i-1][side] {
		flow := &c.flows[i-1]
		var ends *Ends
		spread := flow.Spread
		if counted {
			ends = &flow.Ends
		} else if len(spread) > 0 {
			spread = spread.Uncounted()
		}
		block.Spreads = PutSpread(block.Spreads, len(block.Peers), spread)
		if side == Out {
			block.Answered = PutSlots(block.Answered, len(block.Peers), flow.Answered)
		}
		AppendLink(block, side, &flow.Link, ends)
	}
}
