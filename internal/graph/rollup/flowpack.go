package rollup

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// packFlows names each link once, and gives it its counts bucket by bucket.
func packFlows(sheets []Sheet) ([]byte, error) {
	block := &messages.FlowBlock{}
	var origins topology.Interner[string]
	var packers [2]sidePacker
	var last topology.Window
	for _, sheet := range sheets {
		if len(block.Steps) == 0 || sheet.Window != last {
			block.Steps = append(block.Steps, uint32(sheet.Window-last))
			last = sheet.Window
		}
		sides, err := sidesOf(sheet.Encoded)
		if err != nil {
			return nil, err
		}
		for side, links := range sides {
			packers[side].add(links, topology.Side(side), origins.ID(sheet.Origin), len(block.Steps)-1)
		}
	}
	block.Origins = origins.Values
	for side := range packers {
		block.Sides = append(block.Sides, packers[side].finish(topology.Side(side), len(block.Steps)))
	}
	return block.MarshalVT()
}

type sidePacker struct {
	index   topology.LinkIndex
	rows    topology.Interner[row]
	cells   [][]cell
	counted bool
}

type row struct{ link, origin uint32 }

type cell struct {
	bucket   int
	ends     topology.Ends
	spread   topology.Spread
	answered topology.SlotSet
}

func (c *cell) add(flow *topology.Flow) {
	c.ends.Add(flow.Ends)
	c.spread = slices.Concat(c.spread, flow.Spread)
	c.answered |= flow.Answered
}

func (p *sidePacker) add(links *messages.Links, side topology.Side, origin uint32, bucket int) {
	p.counted = p.counted || len(links.GetCounts()) > 0
	for flow := range topology.Flows(links, side) {
		n := int(p.rows.ID(row{p.index.Number(&flow.Link), origin}))
		if n == len(p.cells) {
			p.cells = append(p.cells, nil)
		}
		if cells := p.cells[n]; len(cells) > 0 && cells[len(cells)-1].bucket == bucket {
			cells[len(cells)-1].add(flow)
		} else {
			p.cells[n] = append(cells, cell{bucket, flow.Ends, flow.Spread, flow.Answered})
		}
	}
}

func (p *sidePacker) finish(side topology.Side, buckets int) *messages.FlowSide {
	width := (buckets + 7) / 8
	packed := &messages.FlowSide{Links: &messages.Links{}, Present: make([]byte, width*len(p.cells))}
	if p.counted {
		packed.Counts = &messages.CountColumns{}
	}
	cells := 0
	for place, n := range p.order(side) {
		row := p.rows.Values[n]
		topology.AppendLink(packed.Links, side, &p.index.Links[row.link], nil)
		packed.Origins = append(packed.Origins, row.origin)
		for i := range p.cells[n] {
			cell := &p.cells[n][i]
			packed.Present[place*width+cell.bucket/8] |= 1 << (cell.bucket % 8)
			packed.Answered = topology.PutSlots(packed.Answered, cells, cell.answered)
			packed.Spreads = topology.PutSpread(packed.Spreads, cells, cell.spread)
			cells++
			if p.counted {
				appendCounts(packed.Counts, &cell.ends)
			}
		}
	}
	return packed
}

// order puts the rows of one peer together, which compresses better.
func (p *sidePacker) order(side topology.Side) []int {
	order := indexes(len(p.cells))
	peerOf := func(n int) topology.Endpoint {
		_, peer := side.Ends(&p.index.Links[p.rows.Values[n].link])
		return peer
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(peerOf(a), peerOf(b)), cmp.Compare(a, b)) })
	return order
}
