package query

import (
	"time"

	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

const (
	// cachedWindows is the most that a sum asks an entity to keep window by window: a little over a day.
	cachedWindows = 300
	// mostBlocks is about how many the compacted part of any range is read from.
	mostBlocks = 48
	// A series has a point for each window up to two days, for each hour up to 31, and for each day beyond.
	seriesOfWindows, seriesOfHours = 2 * 288, 31 * 288
)

// widen moves the ends of the range outwards to where the blocks end that are still kept, and says so.
func (q *inquiry) widen() {
	asked := q.Span
	by := rollup.Windows
	for before := (topology.Range{}); before != q.Span; {
		before = q.Span
		for l := range calls.Layer(calls.Layers) {
			if q.shows(l) {
				wider, level := q.layers[l].manifest.Widen(q.Span)
				q.Span = wider
				by = max(by, level)
			}
		}
	}
	if q.Span != asked {
		q.note("Only whole %s are kept for part of this time, so the range was widened to %s to %s.",
			by.Noun(), q.Span.From.Start().Format(time.RFC3339), q.Span.To.Start().Format(time.RFC3339))
	}
}

// sheetsEach is about how many sheets and blocks are read of each node.
func (q *inquiry) sheetsEach() (most int) {
	for l := range q.layers {
		if layer := &q.layers[l]; layer.live {
			uncompacted := 0
			for _, e := range layer.manifest.Within(q.Span) {
				if e.Uncompacted {
					uncompacted += layer.heard.Within(e.Period.Range().Within(q.Span)).Len()
				}
			}
			most = max(most, min(uncompacted+mostBlocks, layer.heard.Within(q.Span).Len()))
		}
	}
	return max(most, 1)
}

// selection picks links of the network layer, or nothing if that is not read.
func (q *inquiry) selection(side topology.Side, view topology.View) *messages.Selection {
	if network := &q.layers[calls.Network]; !q.shows(calls.Network) || network.failed && !network.live {
		return &messages.Selection{}
	}
	return q.sumOf(calls.Network, side, view)
}

// sumOf selects the sum over the range. What is compacted is read from the coarsest blocks that fit.
func (q *inquiry) sumOf(l calls.Layer, side topology.Side, view topology.View) *messages.Selection {
	selection := entity.Select(q.Span, side, view)
	if slots, narrowed := q.slots(); narrowed {
		selection.FromSlot = uint32(slots.From)
		selection.ToSlot = uint32(slots.To)
	}
	manifest := q.layers[l].manifest
	rest := topology.Range{From: manifest.RolledTo(q.Span), To: q.Span.To}
	selection.RolledTo = uint32(rest.From)
	if q.layers[l].heard.Within(rest).Len() > cachedWindows {
		selection.RolledTo = selection.To
	}
	stored := manifest.Stored()
	if q.env.OneRun {
		stored = topology.Range{}
	}
	if selection.RolledTo > selection.From || q.Span.To-q.Span.From > cachedWindows {
		selection.StoredFrom = uint32(stored.From)
		selection.StoredTo = uint32(stored.To)
	}
	return selection
}

// steps cuts the part of the range that has data into the points of a series. It is nil where each is one window.
func (q *inquiry) steps() (cuts []uint32) {
	data := q.coverage.heard.Within(q.Span).Extent()
	level := rollup.Windows
	if data.To-data.From > seriesOfHours {
		level = rollup.Days
	} else if data.To-data.From > seriesOfWindows {
		level = rollup.Hours
	}
	coarse := level > rollup.Windows
	for w := data.From; w < data.To; {
		here := level
		for l := range q.layers {
			if q.layers[l].live {
				here = max(here, q.layers[l].manifest.FinestAt(w))
			}
		}
		step := here.Bucket(w).Within(q.Span)
		if len(cuts) == 0 {
			cuts = append(cuts, uint32(step.From))
		}
		cuts = append(cuts, uint32(step.To))
		w = step.To
		coarse = coarse || here > rollup.Windows
	}
	if !coarse {
		return nil
	}
	return cuts
}

// inSteps turns the selection of a sum into that of a series.
func inSteps(selection *messages.Selection, cuts []uint32) *messages.Selection {
	if selection.From < selection.To {
		selection.RolledTo = 0
		selection.Cuts = cuts
	}
	return selection
}
