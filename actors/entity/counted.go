package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// keptCounts holds a map, and both ranges of a comparison.
const keptCounts = 3

// counted is an answer about the node's edges, which holds until a sheet changes. It is a small part of the sheets that
// it was made from, so the whole map stays in memory when they do not.
type counted struct {
	question *messages.GetCounted
	links    *messages.Links
	weight   int
}

func (e *entity) count(ctx context.Context, m *messages.GetCounted) (*messages.Links, error) {
	asked := func(c counted) bool {
		return sameSelection(c.question.Selection, m.Selection) && c.question.Places == m.Places && c.question.Addresses == m.Addresses
	}
	if i := slices.IndexFunc(e.counted, asked); i >= 0 {
		answer := e.counted[i]
		e.counted = append(slices.Delete(e.counted, i, i+1), answer)
		return answer.links, nil
	}
	total := e.newSums(m.Selection, "")
	read, err := e.eachDecoded(ctx, &e.sheets, m.Selection, total.add)
	if err != nil {
		return nil, err
	}
	links := topology.CountedLinks(total.flows(), topology.Detail{Places: m.Places, Addresses: m.Addresses})
	links.ReadBytes = read
	if !m.Addresses { // with which it is no smaller than the sheets
		const fixed, perLink = 256, 56
		answer := counted{m, links, fixed + perLink*len(links.Peers) + links.SizeVT()}
		e.counted = append(slices.Delete(e.counted, 0, len(e.counted)/keptCounts), answer)
	}
	return links, nil
}

func (s *sums) flows() []topology.Flow {
	flows := make([]topology.Flow, 0, len(s.order))
	for _, n := range s.order {
		if link := &s.index.Links[n]; s.view.Shows(link.Role) {
			flows = append(flows, topology.Flow{Link: *link, Ends: s.byLink[n].ends})
		}
	}
	return flows
}
