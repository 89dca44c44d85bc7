package entity

import (
	"context"
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// sums adds up sheets, link by link.
type sums struct {
	index *topology.LinkIndex
	side  topology.Side
	view  topology.View
	// peer, if set, keeps only the links that are needed to count its traffic.
	peer string
	// slots is empty for whole windows.
	slots calls.Slots
	// spreads is nil unless they are kept, by link.
	spreads map[uint32]topology.Spread

	byLink []sum
	order  []uint32
}

type sum struct {
	ends topology.Ends
	seen bool
}

func (e *entity) newSums(m *messages.Selection, peer string) *sums {
	return &sums{index: &e.sheets.links[sideOf(m)], side: sideOf(m), view: topology.View(m.GetView()), peer: peer, slots: slotsOf(m)}
}

func (s *sums) add(at *sheet) error {
	sheet := at.sides[s.side]
	s.byLink = append(s.byLink, make([]sum, len(s.index.Links)-len(s.byLink))...)
	for link, ends := range sheet.within(s.slots, at.window) {
		if !s.byLink[link].seen {
			s.byLink[link].seen = true
			s.order = append(s.order, link)
		}
		s.byLink[link].ends.Add(ends)
	}
	if s.spreads != nil {
		for n, spread := range sheet.spreads {
			s.spreads[sheet.links[n]] = append(s.spreads[sheet.links[n]], spread...)
		}
	}
	return nil
}

// within yields the links of a window's sheet that had traffic in some slots, with the counts of those.
func (c *cells) within(slots calls.Slots, w topology.Window) iter.Seq2[uint32, topology.Ends] {
	return func(yield func(uint32, topology.Ends) bool) {
		cut := cuts(slots, w)
		for n, link := range c.links {
			var ends topology.Ends
			found := true
			if cut {
				ends, found = topology.SpreadAt(c.spreads, n).Within(slots.Of(w))
			} else if len(c.counts) > 0 {
				ends = topology.EndsAt(c.counts, n)
			}
			if found && !yield(link, ends) {
				return
			}
		}
	}
}

func (s *sums) take() (*messages.Links, bool) {
	var wanted func(*topology.Link) bool
	if s.peer != "" {
		links := make([]topology.Link, len(s.order))
		for i, n := range s.order {
			links[i] = s.index.Links[n]
		}
		wanted = topology.SharesTrafficWith(s.peer, links)
	}
	block := &messages.Links{}
	if wanted == nil {
		block = topology.NewLinks(len(s.order))
	}
	for _, n := range s.order {
		if link := &s.index.Links[n]; s.view.Shows(link.Role) && (wanted == nil || wanted(link)) {
			block.Spreads = topology.PutSpread(block.Spreads, len(block.Peers), s.spreads[n])
			topology.AppendLink(block, s.side, link, &s.byLink[n].ends)
		}
		s.byLink[n] = sum{}
	}
	s.order = s.order[:0]
	clear(s.spreads)
	return block, len(block.Peers) > 0
}

func (e *entity) links(ctx context.Context, m *messages.Selection) (*messages.Links, error) {
	links, read, err := sumRange(ctx, e, &e.sheets, m, e.newSums(m, ""))
	links.ReadBytes = read
	return links, err
}

func (e *entity) series(ctx context.Context, m *messages.GetSeries) (*messages.Series, error) {
	total := e.newSums(m.Selection, m.Peer)
	if m.Spreads {
		total.spreads = map[uint32]topology.Spread{}
	}
	sums, err := sumSeries(ctx, e, &e.sheets, m.Selection, total)
	return &messages.Series{Windows: sums.windows, Links: sums.blocks, ReadBytes: sums.read}, err
}

func (e *entity) peers(ctx context.Context, m *messages.GetPeers) (*messages.Peers, error) {
	side := sideOf(m.Selection)
	view := topology.View(m.Selection.GetView())
	index := &e.sheets.links[side]
	var seen []bool
	count := 0
	read, err := e.eachDecoded(ctx, &e.sheets, m.Selection, func(at *sheet) error {
		if count == len(index.Links) { // reading a sheet costs a cache miss, and this one has nothing new
			return nil
		}
		seen = append(seen, make([]bool, len(index.Links)-len(seen))...)
		for link := range at.sides[side].within(slotsOf(m.Selection), at.window) {
			if !seen[link] {
				seen[link] = true
				count++
			}
		}
		return nil
	})
	peers := &messages.Peers{Certain: make([]string, 0, count), ReadBytes: read}
	for n := range seen {
		if link := &index.Links[n]; seen[n] && view.Shows(link.Role) {
			switch _, peer := side.Ends(link); {
			case link.Monitoring():
				peers.Monitoring = append(peers.Monitoring, string(peer.Bare()))
			case link.Inferred():
				peers.Inferred = append(peers.Inferred, string(peer.Bare()))
			default:
				peers.Certain = append(peers.Certain, string(peer.Bare()))
			}
		}
	}
	peers.Certain = slices.Compact(peers.Certain)
	peers.Inferred = slices.Compact(peers.Inferred)
	if m.At != nil && err == nil {
		peers.Properties, err = e.propertiesAt(ctx, *m.At)
	}
	return peers, err
}
