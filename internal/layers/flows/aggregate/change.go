package aggregate

import (
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Change is those sheets of a window that may have changed.
type Change struct {
	// Flows holds all the links of those sheets, and some of others.
	Flows []topology.Flow
	// Outward is set if a link is new or gone that may explain a gateway's hops.
	Outward bool

	hubs hubs
	// all is set if every sheet may have changed. Then selected holds only those that may have lost all their links.
	all      bool
	selected selection
}

// Sheet is the links out of and into a node, or a strip of them.
type Sheet struct {
	Node  topology.Endpoint
	Strip int
	Sides [2]*messages.Links
}

// Sheets yields those that have links. The blocks are reused.
func (c *Change) Sheets() iter.Seq[Sheet] {
	return func(yield func(Sheet) bool) {
		for node, sides := range topology.ByNode(c.Flows) {
			hash := topology.NodeHash(node)
			wanted, found := c.selected[hash]
			if !found && !c.all {
				continue
			}
			for strip, sides := range cutStrips(sides, c.hubs.stripsOf(hash)) {
				if (c.all || wanted.strips.has(strip)) && !yield(Sheet{node, strip, sides}) {
					return
				}
			}
		}
	}
}

// Doubtful yields, by node and strip, every sheet that may be stored and yet have no links now.
func (c *Change) Doubtful() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for hash, node := range c.selected {
			for strip := range c.hubs.stripsOf(hash) {
				if node.strips.has(strip) && !yield(node.name, strip) {
					return
				}
			}
		}
	}
}

// touch selects the sheet that has a node's links with a peer.
func (c *Change) touch(node, peer string) {
	hash := xxh3.HashString(node)
	entry := c.selected[hash]
	entry.name = node
	entry.strips.add(stripOf(xxh3.HashString(peer), c.hubs.stripsOf(hash)))
	c.selected[hash] = entry
}

func (c *Change) touchWhole(node string) {
	c.selected[xxh3.HashString(node)] = selected{name: node, strips: everyStrip()}
}

// cutStrips yields the strips that have links.
func cutStrips(sides [2]*messages.Links, count int) iter.Seq2[int, [2]*messages.Links] {
	return func(yield func(int, [2]*messages.Links) bool) {
		if count == 1 {
			yield(0, sides)
			return
		}
		strips := make([][2]*messages.Links, count)
		for side := range topology.Side(2) {
			for flow := range topology.Flows(sides[side], side) {
				_, peer := side.Ends(&flow.Link)
				strip := &strips[stripOf(topology.NodeHash(peer), count)]
				if strip[side] == nil {
					*strip = [2]*messages.Links{{}, {}}
				}
				ends := &flow.Ends
				if len(sides[side].Counts) == 0 {
					ends = nil
				}
				topology.AppendLink(strip[side], side, &flow.Link, ends)
			}
		}
		for n, strip := range strips {
			if strip[topology.Out] != nil && !yield(n, strip) {
				return
			}
		}
	}
}
