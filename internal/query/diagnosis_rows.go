package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/diagnosis"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// readRows returns the pulses of all layers in the windows of some stretches of time.
func (q *inquiry) readRows(stretches []calls.Slots) ([]diagnosis.Row, error) {
	var layers [calls.Layers]diagnosis.Observers
	for _, span := range joinedWindows(stretches) {
		scope := q.Scope
		scope.Span = span
		scope.namedWith = q.Span.Union(q.namedWith)
		part, err := q.engine.begin(q.ctx, scope)
		if err != nil {
			return nil, err
		}
		err = part.together(nil, func(part *inquiry, l calls.Layer) error { return part.readPulses(l, span, &layers[l]) })
		q.inherit(part)
		if err != nil {
			return nil, err
		}
	}
	var rows []diagnosis.Row
	for l := range layers {
		rows = append(rows, layers[l].Rows(calls.Layer(l))...)
	}
	return rows, nil
}

// joinedWindows returns the windows of the stretches, each once and in order.
func joinedWindows(stretches []calls.Slots) (spans []topology.Range) {
	slices.SortFunc(stretches, func(a, b calls.Slots) int { return cmp.Compare(a.From, b.From) })
	for _, stretch := range stretches {
		span := stretch.Windows()
		if last := len(spans) - 1; last >= 0 && span.From <= spans[last].To {
			spans[last] = spans[last].Union(span)
		} else if !span.Empty() {
			spans = append(spans, span)
		}
	}
	return spans
}

// readPulses leaves out telemetry and scrapes: a collector that is down is a gap, and no incident of all who send to it.
func (q *inquiry) readPulses(l calls.Layer, span topology.Range, into *diagnosis.Observers) error {
	kinds := map[string]topology.Kind{}
	q.names.AddNodes(l, kinds)
	request := &messages.GetCalls{Layer: uint32(l), Selection: entity.Select(span, topology.Out, 0), Pulses: true}
	return read(q, actors.Each(q.names.Stored(l, slices.Sorted(maps.Keys(kinds))), request), func(blocks []*messages.Calls) error {
		for _, block := range blocks {
			for _, call := range block.GetList() {
				key, isCall := q.names.Rename(calls.KeyOf(call))
				if (isCall || key.Side == calls.Served && key.Callee != "") && !q.monitors(key.Callee.Name()) {
					into.Add(key, call)
				}
			}
		}
		return nil
	})
}
