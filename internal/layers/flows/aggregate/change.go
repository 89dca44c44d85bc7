package aggregate

import (
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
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

// Sheets yields those that have links. The blocks are reused.
func (c *Change) Sheets() iter.Seq[topology.Sheet] {
	strips := func(node topology.Endpoint) int { return c.hubs.stripsOf(topology.NodeHash(node)) }
	return func(yield func(topology.Sheet) bool) {
		for sheet := range topology.ByStrip(c.Flows, strips) {
			if c.has(sheet) && !yield(sheet) {
				return
			}
		}
	}
}

func (c *Change) has(sheet topology.Sheet) bool {
	if c.all {
		return true
	}
	wanted := c.selected[topology.NodeHash(sheet.Node)]
	return wanted.strips.has(sheet.Strip)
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
	entry.strips.add(topology.StripOf(xxh3.HashString(peer), c.hubs.stripsOf(hash)))
	c.selected[hash] = entry
}

func (c *Change) touchWhole(node string) {
	c.selected[xxh3.HashString(node)] = selected{name: node, strips: everyStrip()}
}
