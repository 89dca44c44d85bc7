package query

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// narrow moves each end of the range in to the slot that was asked for, if all that is shown of its window has slots.
// A range whose series have steps longer than a window keeps its ends, so that its points add up to its sums.
func (q *inquiry) narrow(asked calls.Slots) {
	whole := calls.SlotsIn(q.Span)
	slots := asked.Cutting(q.Span)
	if slots == whole || !q.hasCalls() || q.steps() != nil {
		return
	}
	if !q.hasSlots(q.Span.From) {
		slots.From = whole.From
	}
	if !q.hasSlots(q.Span.To - 1) {
		slots.To = whole.To
	}
	if slots != whole {
		q.Slots = slots
	}
}

func (q *inquiry) hasSlots(w topology.Window) bool {
	for l := range calls.Layer(calls.Layers) {
		manifest := q.layers[l].manifest
		onlyWhole := manifest.Unslotted
		if l == calls.Network {
			onlyWhole = manifest.Heard[rollup.AnyFeed]
		}
		if q.shows(l) && (onlyWhole.Has(w) || manifest.FinestAt(w) > rollup.Windows) {
			return false
		}
	}
	return true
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
