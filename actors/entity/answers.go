package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// Select builds a selection.
func Select(span topology.Span, side topology.Side, view topology.View) *messages.Selection {
	return &messages.Selection{From: uint32(span.From), To: uint32(span.To), Side: uint32(side), View: uint32(view)}
}

// CachedWindows is the longest range whose sheets an entity keeps: a little over a day. A longer one is streamed.
const CachedWindows = 300

// selected is the sheets that a selection picks.
type selected struct {
	sheets []sheet
	links  []topology.Link
	side   topology.Side
	view   topology.View
}

func (e *entity) selected(ctx context.Context, m *messages.Selection) (selected, error) {
	side := topology.Side(m.GetSide() & 1)
	list, err := e.within(ctx, topology.Span{From: topology.Window(m.GetFrom()), To: topology.Window(m.GetTo())}, side)
	return selected{sheets: list, links: e.sheets.links[side].Links, side: side, view: topology.View(m.GetView())}, err
}

type sum struct {
	ends topology.Ends
	seen bool
}

// sum adds up some sheets, link by link. It leaves the scratch space, which has a sum for each link, empty again.
func (s *selected) sum(sheets []sheet, scratch []sum, wanted func(*topology.Link) bool) *messages.Links {
	var order []uint32
	for i := range sheets {
		cells := sheets[i].sides[s.side]
		for n, link := range cells.links {
			if !scratch[link].seen {
				scratch[link].seen, order = true, append(order, link)
			}
			if len(cells.counts) > 0 {
				scratch[link].ends.Add(topology.EndsAt(cells.counts, n))
			}
		}
	}
	block := topology.NewLinks(len(order))
	for _, n := range order {
		if link := &s.links[n]; s.view.Shows(link.Role) && (wanted == nil || wanted(link)) {
			topology.AppendLink(block, s.side, link, &scratch[n].ends)
		}
		scratch[n] = sum{}
	}
	return block
}

func (e *entity) links(ctx context.Context, m *messages.Selection) (*messages.Links, error) {
	s, err := e.selected(ctx, m)
	if err != nil {
		return nil, err
	}
	return s.sum(s.sheets, make([]sum, len(s.links)), nil), nil
}

func (e *entity) series(ctx context.Context, m *messages.GetSeries) (*messages.Series, error) {
	s, err := e.selected(ctx, m.Selection)
	if err != nil {
		return nil, err
	}
	var wanted func(*topology.Link) bool
	if m.Peer != "" {
		wanted = topology.SharesTrafficWith(m.Peer, s.links)
	}
	series, scratch := &messages.Series{}, make([]sum, len(s.links))
	for window := range topology.Runs(s.sheets, func(a, b sheet) bool { return a.window == b.window }) {
		if block := s.sum(window, scratch, wanted); len(block.Peers) > 0 {
			series.Windows, series.Links = append(series.Windows, uint32(window[0].window)), append(series.Links, block)
		}
	}
	return series, nil
}

func (e *entity) peers(ctx context.Context, m *messages.GetPeers) (*messages.Peers, error) {
	s, err := e.selected(ctx, m.Selection)
	if err != nil {
		return nil, err
	}
	var few [128]bool
	seen := few[:]
	if len(s.links) > len(few) {
		seen = make([]bool, len(s.links))
	}
	for i := range s.sheets {
		for _, link := range s.sheets[i].sides[s.side].links {
			seen[link] = true
		}
	}
	peers := &messages.Peers{Certain: make([]string, 0, len(s.links))}
	for n := range s.links {
		if link := &s.links[n]; seen[n] && s.view.Shows(link.Role) {
			if _, peer := s.side.Ends(link); link.Inferred() {
				peers.Inferred = append(peers.Inferred, string(peer.Bare()))
			} else {
				peers.Certain = append(peers.Certain, string(peer.Bare()))
			}
		}
	}
	peers.Certain, peers.Inferred = slices.Compact(peers.Certain), slices.Compact(peers.Inferred)
	if m.At != nil {
		peers.Properties, err = e.propertiesAt(ctx, *m.At)
	}
	return peers, err
}

func (e *entity) outline(ctx context.Context, period topology.Period) (*messages.Outline, error) {
	outline := &messages.Outline{}
	for _, side := range []topology.Side{topology.Out, topology.In} {
		s, err := e.selected(ctx, Select(period.Horizon(), side, 0))
		if err != nil {
			return nil, err
		}
		activity := make([]topology.Activity, len(s.links))
		for i := range s.sheets {
			for _, link := range s.sheets[i].sides[side].links {
				activity[link].Add(s.sheets[i].window - period.Horizon().From)
			}
		}
		hops := &messages.OutlineSide{Hops: &messages.Links{}}
		for n := range s.links {
			if s.links[n].Role == topology.Hop && activity[n] != (topology.Activity{}) {
				topology.AppendLink(hops.Hops, side, &s.links[n], nil)
				hops.Activity = append(hops.Activity, activity[n][:]...)
			}
		}
		outline.Sides = append(outline.Sides, hops)
	}
	return outline, nil
}
