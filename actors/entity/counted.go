package entity

import (
	"bytes"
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
	var all []*sheet
	read, err := e.eachStored(ctx, &e.sheets, m.Selection, func(at *sheet) error {
		all = append(all, at)
		return nil
	})
	if err != nil {
		return nil, err
	}
	total := e.newSums(m.Selection, "")
	narrow := len(m.Callees) > 0 && slices.ContainsFunc(all, (*sheet).large)
	if narrow {
		err = e.addToward(total, all, m.Callees)
	} else {
		err = e.addAll(total, all)
	}
	if err != nil {
		return nil, err
	}
	links := topology.CountedLinks(total.flows(), topology.Detail{Places: m.Places, Addresses: m.Addresses})
	links.ReadBytes = read
	if !narrow && !m.Addresses { // with all addresses it is no smaller than the sheets
		const fixed, perLink = 256, 56
		answer := counted{m, links, fixed + perLink*len(links.Peers) + links.SizeVT()}
		e.counted = append(slices.Delete(e.counted, 0, len(e.counted)/keptCounts), answer)
	}
	return links, nil
}

func (e *entity) addAll(total *sums, sheets []*sheet) error {
	for _, at := range sheets {
		if err := e.sheets.decode(at, total.side); err != nil {
			return err
		}
		if err := total.add(at); err != nil {
			return err
		}
	}
	return nil
}

// addToward decodes only those of a hub's sheets that bear on its traffic with some callees: the ones that name a
// callee, or an intermediary on the way to one.
func (e *entity) addToward(total *sums, sheets []*sheet, callees []string) error {
	naming, rest := withNames(sheets, callees)
	if err := e.addAll(total, naming); err != nil {
		return err
	}
	naming, _ = withNames(rest, topology.WaysInto(callees, total.flows()))
	return e.addAll(total, naming)
}

func withNames(sheets []*sheet, names []string) (with, without []*sheet) {
	for _, at := range sheets {
		if slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(at.encoded, []byte(name)) }) {
			with = append(with, at)
		} else {
			without = append(without, at)
		}
	}
	return with, without
}

// large sheets have hundreds of links.
func (s *sheet) large() bool { return len(s.encoded) > 16<<10 }

func (s *sums) flows() []topology.Flow {
	flows := make([]topology.Flow, 0, len(s.order))
	for _, n := range s.order {
		if link := &s.index.Links[n]; s.view.Shows(link.Role) {
			flows = append(flows, topology.Flow{Link: *link, Ends: s.byLink[n].ends})
		}
	}
	return flows
}
