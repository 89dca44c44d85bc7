package rollup

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// flowSum adds up links, keeping the two ends apart.
type flowSum struct {
	wanted Sides
	sides  [2]linkSum
}

type linkSum struct {
	topology.LinkIndex
	ends    []topology.Ends
	counted bool
}

func (s *linkSum) add(link *topology.Link, ends topology.Ends) {
	if n := int(s.Number(link)); n == len(s.ends) {
		s.ends = append(s.ends, ends)
	} else {
		s.ends[n].Add(ends)
	}
}

// sidesOf decodes a sheet. The names share its bytes.
func sidesOf(encoded []byte) ([2]*messages.Links, error) {
	sheet := &messages.Sheet{}
	err := sheet.UnmarshalVTUnsafe(encoded)
	return [2]*messages.Links{topology.Out: sheet.Out, topology.In: sheet.In}, err
}

func (s *flowSum) add(sheet []byte) error {
	sides, err := sidesOf(sheet)
	for side, links := range sides {
		if s.wanted[side] && err == nil {
			s.sides[side].counted = s.sides[side].counted || len(links.GetCounts()) > 0
			for flow := range topology.Flows(links, topology.Side(side)) {
				s.sides[side].add(&flow.Link, flow.Ends)
			}
		}
	}
	return err
}

func (s *flowSum) sheet() ([]byte, error) {
	var blocks [2]*messages.Links
	for side := range s.sides {
		sum := &s.sides[side]
		if len(sum.Links) > 0 {
			blocks[side] = topology.NewLinks(len(sum.Links))
		}
		for n := range sum.Links {
			appendLink(blocks[side], topology.Side(side), &sum.Links[n], sum.ends[n], sum.counted)
		}
	}
	return encodeSides(blocks)
}

func appendLink(block *messages.Links, side topology.Side, link *topology.Link, ends topology.Ends, counted bool) {
	if counted {
		topology.AppendLink(block, side, link, &ends)
	} else {
		topology.AppendLink(block, side, link, nil)
	}
}

func encodeSides(sides [2]*messages.Links) ([]byte, error) {
	return (&messages.Sheet{Out: sides[topology.Out], In: sides[topology.In]}).MarshalVT()
}
