package entity

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/messages"
)

type periodOutline struct {
	*messages.Outline
	period topology.Period
	weight int
}

// outline says when each of an intermediary's hops had traffic. It is kept while only their counts change.
func (e *entity) outline(ctx context.Context, period topology.Period) (*messages.Outline, error) {
	for _, known := range e.outlines {
		if known.period == period {
			return known.Outline, nil
		}
	}
	outline, err := e.makeOutline(ctx, period)
	if err != nil {
		return nil, err
	}
	const kept, hopBytes = 4, 96
	made := periodOutline{outline, period, hopBytes * (len(outline.Sides[0].Hops.Peers) + len(outline.Sides[1].Hops.Peers))}
	e.outlines = append(slices.Delete(e.outlines, 0, max(len(e.outlines)+1-kept, 0)), made)
	return outline, nil
}

// hasLinksOf reports whether the sheet that has replaced another differs from it in its counts alone.
func (s *sheets) hasLinksOf(before *sheet) bool {
	i, _ := s.find(before.window, before.origin)
	for side, old := range before.sides {
		if old == nil || s.decode(&s.list[i], topology.Side(side)) != nil || !slices.Equal(old.links, s.list[i].sides[side].links) {
			return false
		}
	}
	return true
}

func (e *entity) makeOutline(ctx context.Context, period topology.Period) (*messages.Outline, error) {
	outline := &messages.Outline{Version: rand.Uint64()}
	for side := range topology.Side(2) {
		var activity []resolve.Activity
		index := &e.sheets.links[side]
		err := e.eachSheet(ctx, &e.sheets, Select(period.Horizon(), side, 0), func(w topology.Window, sheet *cells) {
			activity = append(activity, make([]resolve.Activity, len(index.Links)-len(activity))...)
			for _, link := range sheet.links {
				activity[link].Add(w - period.Horizon().From)
			}
		})
		if err != nil {
			return nil, err
		}
		links := index.Links[:len(activity)]
		hops := &messages.OutlineSide{Hops: &messages.Links{}}
		for n := range links {
			if links[n].Role == topology.Hop && activity[n] != (resolve.Activity{}) {
				topology.AppendLink(hops.Hops, side, &links[n], nil)
				hops.Activity = append(hops.Activity, activity[n][:]...)
			}
		}
		outline.Sides = append(outline.Sides, hops)
	}
	return outline, nil
}
