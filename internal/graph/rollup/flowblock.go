package rollup

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// flowBlock reads what packFlows wrote.
type flowBlock struct {
	*messages.FlowBlock
	windows []topology.Window
}

func openFlows(plain []byte) (*flowBlock, error) {
	b := &flowBlock{FlowBlock: &messages.FlowBlock{}}
	if err := b.UnmarshalVTUnsafe(plain); err != nil {
		return nil, err
	}
	var w topology.Window
	b.windows = make([]topology.Window, len(b.Steps))
	for i, step := range b.Steps {
		w += topology.Window(step)
		b.windows[i] = w
	}
	if len(b.Sides) != 2 || !b.sound(b.Sides[0]) || !b.sound(b.Sides[1]) {
		return nil, ErrDamaged
	}
	return b, nil
}

func (b *flowBlock) width() int { return (len(b.windows) + 7) / 8 }

func (b *flowBlock) sound(side *messages.FlowSide) bool {
	links := len(side.Origins)
	cells := 0
	if !topology.SoundLinks(side.Links, links) || len(side.Present) != links*b.width() ||
		slices.ContainsFunc(side.Origins, func(origin uint32) bool { return int(origin) >= len(b.Origins) }) {
		return false
	}
	for i, present := range side.Present {
		cells += bits.OnesCount8(present)
		if i%b.width()*8+bits.Len8(present) > len(b.windows) {
			return false
		}
	}
	return side.Counts == nil || refitRows(side.Counts, cells)
}

// each visits the cells of a side, link by link. After the last of a link it calls done, if that is given.
func (b *flowBlock) each(side topology.Side, visit func(*topology.Flow, Place), done func(*topology.Link)) {
	columns := b.Sides[side]
	row := 0
	cell := 0
	for flow := range topology.Flows(columns.Links, side) {
		origin := b.Origins[columns.Origins[row]]
		for i, present := range columns.Present[row*b.width():][:b.width()] {
			for ; present != 0; present, cell = present&(present-1), cell+1 {
				flow.Ends = countsAt(columns.Counts, cell)
				flow.Answered = topology.SlotsAt(columns.Answered, cell)
				flow.Spread = topology.SpreadAt(columns.Spreads, cell)
				visit(flow, Place{b.windows[8*i+bits.TrailingZeros8(present)], origin})
			}
		}
		row++
		if done != nil {
			done(&flow.Link)
		}
	}
}

func (b *flowBlock) sheets(span topology.Range) ([]Sheet, error) {
	byPlace := map[Place]*[2]*messages.Links{}
	for side := range topology.Side(2) {
		b.each(side, func(flow *topology.Flow, place Place) {
			if !span.Contains(place.Window) {
				return
			}
			sides := byPlace[place]
			if sides == nil {
				sides = &[2]*messages.Links{{}, {}}
				byPlace[place] = sides
			}
			links := sides[side]
			links.Answered = topology.PutSlots(links.Answered, len(links.Peers), flow.Answered)
			links.Spreads = topology.PutSpread(links.Spreads, len(links.Peers), flow.Spread)
			appendLink(links, side, &flow.Link, flow.Ends, b.Sides[side].Counts != nil)
		}, nil)
	}
	sheets := make([]Sheet, 0, len(byPlace))
	for _, place := range slices.SortedFunc(maps.Keys(byPlace), Place.Compare) {
		encoded, err := encodeSides(*byPlace[place])
		if err != nil {
			return nil, err
		}
		sheets = append(sheets, Sheet{place, encoded})
	}
	return sheets, nil
}

// Compare orders by time, and then by origin.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Window, other.Window), cmp.Compare(p.Origin, other.Origin))
}

func (b *flowBlock) addTo(to sum, wanted func(Place) bool) error {
	sum, _ := to.(*flowSum)
	for side := range topology.Side(2) {
		if !sum.wanted[side] {
			continue
		}
		var total topology.Ends
		found := false
		into := &sum.sides[side]
		b.each(side, func(flow *topology.Flow, place Place) {
			if wanted(place) {
				found = true
				total.Add(flow.Ends)
			}
		}, func(link *topology.Link) {
			if found {
				into.add(link, total)
				into.counted = into.counted || b.Sides[side].Counts != nil
			}
			total = topology.Ends{}
			found = false
		})
	}
	return nil
}
