package query

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// narrow moves each end of the range in to the slot that was asked for, or as near to it as all that is shown of its window
// is kept.
// A range whose series have steps longer than a window keeps its ends, so that its points add up to its sums.
func (q *inquiry) narrow(asked calls.Slots) {
	whole := calls.SlotsIn(q.Span)
	slots := asked.Cutting(q.Span)
	if slots == whole || !q.hasCalls() && !q.hasAgents() || q.steps() != nil {
		return
	}
	slots = calls.Slots{From: q.asKept(slots, q.Span.From).From, To: q.asKept(slots, q.Span.To-1).To}
	if slots != whole {
		q.Slots = slots
	}
}

func (q *inquiry) hasAgents() bool {
	network := &q.layers[calls.Network]
	return network.live && len(network.manifest.Agents) > 0
}

// asKept widens slots to the coarsest division that a shown layer has of a window.
func (q *inquiry) asKept(slots calls.Slots, w topology.Window) calls.Slots {
	for l := range calls.Layer(calls.Layers) {
		manifest := q.layers[l].manifest
		switch {
		case !q.shows(l):
		case manifest.Unslotted.Has(w) || manifest.FinestAt(w) > rollup.Windows:
			return calls.SlotsIn(q.Span)
		case l == calls.Network && manifest.Heard[rollup.AnyFeed].Has(w):
			slots = slots.Minutes()
		}
	}
	return slots
}

// slots returns those of the range, and whether they are fewer than its windows have.
func (s *Scope) slots() (slots calls.Slots, narrowed bool) {
	slots = s.Slots.Cutting(s.Span)
	return slots, slots != calls.SlotsIn(s.Span)
}

// timeRange is the time that the answer is about.
func (q *inquiry) timeRange() servicemap.Range {
	if slots, narrowed := q.slots(); narrowed {
		return servicemap.Range{From: slots.From.Start(), To: slots.To.Start()}
	}
	return servicemap.Range{From: q.Span.From.Start(), To: q.Span.To.Start()}
}
