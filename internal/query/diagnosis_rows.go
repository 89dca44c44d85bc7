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

// rowReading gathers the pulses of all layers.
type rowReading struct {
	layers    [calls.Layers]diagnosis.Observers
	connected calls.Slot
	// service is empty for the whole map. Otherwise reach holds it and all that it depends on.
	service string
	reach   map[string]bool
}

// readRows reads the windows of some stretches of time. It also returns diagnosis.Frame.Connected.
func (q *inquiry) readRows(stretches []calls.Slots, service string) (rows []diagnosis.Row, connected calls.Slot, err error) {
	r := &rowReading{service: service, reach: map[string]bool{}}
	var parts []*inquiry
	for _, span := range joinedWindows(stretches) {
		scope := q.Scope
		scope.Span = span
		scope.namedWith = q.Span.Union(q.namedWith)
		part, err := q.engine.begin(q.ctx, scope)
		if err == nil && service != "" {
			err = r.addReach(part)
		}
		if err != nil {
			return nil, 0, err
		}
		parts = append(parts, part)
	}
	for _, part := range parts {
		err := part.together(func() error { return r.readConnections(part, stretches) }, r.readPulses)
		q.inherit(part)
		if err != nil {
			return nil, 0, err
		}
	}
	for l := range r.layers {
		rows = append(rows, r.layers[l].Rows(calls.Layer(l))...)
	}
	return rows, r.connected, nil
}

func (r *rowReading) addReach(q *inquiry) error {
	start, err := q.locate(r.service)
	if err != nil {
		return err
	}
	q.showHopsFor(start)
	_, steps, err := q.explore(start, 0)
	for _, step := range steps {
		r.reach[step.Node.Node()] = true
	}
	return err
}

// wants leaves out telemetry and scrapes: a collector that is down is a gap, and no incident of all who send to it.
func (r *rowReading) wants(q *inquiry, key calls.Key) bool {
	callee := key.Callee.Name()
	switch {
	case q.monitors(callee):
		return false
	case r.service == "" || callee == r.service:
		return true
	}
	return r.reach[callee] && (r.reach[key.Caller.Name()] || key.Caller.Kind().Intermediary())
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

func (r *rowReading) readConnections(q *inquiry, stretches []calls.Slots) error {
	slots := calls.SlotsIn(q.Span)
	slots.To = min(slots.To, slices.MaxFunc(stretches, func(a, b calls.Slots) int { return cmp.Compare(a.To, b.To) }).To)
	if last, known := q.connectedWithoutFailure(slots); known && r.service == "" {
		r.connected = max(r.connected, last)
		return nil
	}
	table, coverage, err := q.readConnections(slots)
	if r.service == "" || coverage.nodes[r.service] {
		r.connected = max(r.connected, coverage.last)
	}
	for key, stats := range table {
		if r.wants(q, key) {
			r.layers[calls.Network].Add(key, "", calls.Pulses{stats.Pulse})
		}
	}
	return err
}

func (r *rowReading) readPulses(q *inquiry, l calls.Layer) error {
	ids, err := r.callers(q, l)
	if err != nil {
		return err
	}
	request := &messages.GetPulses{Layer: uint32(l), Selection: entity.Select(q.Span, topology.Out, 0)}
	return read(q, actors.Each(q.names.Stored(l, ids), request), func(answers []*messages.Pulses) error {
		for _, answer := range answers {
			for _, row := range answer.GetRows() {
				key, isCall := q.names.Rename(calls.KeyOf(row.Key))
				if (isCall || key.Side == calls.Served && key.Callee != "") && r.wants(q, key) {
					r.layers[l].Add(key, row.Endpoint, row.Windows)
				}
			}
		}
		return nil
	})
}

// callers lists the nodes whose calls are wanted. For a service, those who call it see best whether it answers.
func (r *rowReading) callers(q *inquiry, l calls.Layer) ([]string, error) {
	if r.service == "" {
		kinds := map[string]topology.Kind{}
		q.names.AddNodes(l, kinds)
		return slices.Sorted(maps.Keys(kinds)), nil
	}
	ids := maps.Clone(r.reach)
	request := &messages.GetCalls{Layer: uint32(l), Selection: q.sumOf(l, topology.In, 0), Brief: true}
	err := read(q, actors.Each(q.names.Stored(l, []string{r.service}), request), func(blocks []*messages.Calls) error {
		for _, block := range blocks {
			for _, call := range block.GetList() {
				if key, isCall := q.names.Rename(calls.KeyOf(call)); isCall {
					ids[key.Caller.Name()] = true
				}
			}
		}
		return nil
	})
	return slices.Sorted(maps.Keys(ids)), err
}
