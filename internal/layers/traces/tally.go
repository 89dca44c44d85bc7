package traces

import (
	"cmp"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// tally is the Observer that counts one half of each Change.
type tally struct {
	shapes     *Shapes
	changes    Changes
	retracting bool
	// These spare building and hashing a key of strings for each call, request and span.
	edges   map[edgeOfShapes]*rows
	served  map[edgeOfShapes]*rows
	present []presence
	totals  *Totals
	window  topology.Window
	// seen and requests are those of the trace that is being counted.
	seen     []seenCall
	requests requests
}

// edgeOfShapes is small, since one is hashed for each call. A call has one of through, via and within at most.
type edgeOfShapes struct{ window, from, to, third, traits uint32 }

// rows is where a call or a request counts, and the bindings that it shows. Its counts wait in slots until finish.
type rows struct {
	stats    *calls.Stats
	bound    [2]*calls.Stats
	endpoint string
	slots    calls.Recorder
}

// presence is where the spans of a shape counted last.
type presence struct {
	totals *Totals
	stats  *calls.Stats
}

func newTally(shapes *Shapes, changes Changes, retracting bool) *tally {
	return &tally{
		shapes: shapes, changes: changes, retracting: retracting, edges: map[edgeOfShapes]*rows{}, served: map[edgeOfShapes]*rows{},
	}
}

func (t *tally) count(p *pairer, spans []Span) {
	for i := range spans {
		if !t.shapes.At(spans[i].Shape).is(Link) {
			t.countSpan(&spans[i])
		}
	}
	for trace := range byTrace(spans) {
		p.relate(t.shapes, trace)
		t.seen = t.seen[:0]
		p.observe(t)
		t.requests.find(p)
		t.requests.judgeTries(p, t.seen)
		for i := range t.seen {
			t.countCall(&t.seen[i])
		}
		for i := range t.requests.list {
			t.countRequest(&t.requests.list[i])
		}
		for _, pair := range p.sidecars {
			beside := calls.Binding{Relation: calls.Beside, Name: t.shapes.At(pair[0].Shape).Node, Service: t.shapes.At(pair[1].Shape).Node}
			t.at(pair[0]).Calls.At(beside.Key()).Requests++
		}
	}
}

func (t *tally) countSpan(span *Span) {
	totals := t.at(span)
	totals.Spans++
	shape := t.shapes.At(span.Shape)
	if shape.Service == "" || shape.role != application {
		return
	}
	if int(span.Shape) >= len(t.present) {
		t.present = append(t.present, make([]presence, t.shapes.Len()-len(t.present))...)
	}
	last := &t.present[span.Shape]
	if last.totals != totals {
		*last = presence{totals, totals.Calls.At(calls.PresentKey(shape.node(), shape.resource))}
	}
	last.stats.Requests++
	last.stats.Seen.Add(uint32(span.Start / 1e6))
}

func (t *tally) at(span *Span) *Totals {
	window := windowOf(span)
	if t.totals != nil && window == t.window {
		return t.totals
	}
	t.window = window
	t.totals = &t.changes.at(window).added
	if t.retracting {
		t.totals = &t.changes.at(window).retracted
	}
	return t.totals
}

func (t *tally) Unpaired(span *Span) { t.at(span).Unpaired++ }

func (t *tally) Call(call Call) {
	t.seen = append(t.seen, seenCall{Call: call, failed: call.Failed(t.shapes)})
}

func (t *tally) countCall(call *seenCall) {
	timed := call.Timed(t.shapes)
	rows := t.rowsOf(&call.Call, t.at(timed))
	for _, binding := range rows.bound {
		if binding != nil {
			binding.Requests++
		}
	}
	sums := rows.slots.At(slotOf(timed))
	sums.Add(calls.Requests, 1)
	sums.Time(calls.Total, micros(timed.Duration))
	if call.failed || call.retry {
		call.addFailure(sums, t.shapes)
	}
	rows.stats.Latency.Add(micros(timed.Duration))
	rows.stats.Weigh(call.Weight)
	if call.From == nil || call.To == nil {
		return
	}
	// An example cannot be retracted, so only a call with both its spans gives one.
	rows.stats.Example(timed.Trace.Bytes(), call.failed)
	if timed == call.From && !call.Async {
		sums.Time(calls.Gap, micros(call.From.Duration-call.To.Duration))
	}
}

func (c *seenCall) addFailure(sums *calls.Sums, shapes *Shapes) {
	sums.Add(calls.Errors, topology.Bit(c.failed))
	sums.Add(calls.Retries, topology.Bit(c.retry))
	sums.Add(calls.Fatal, topology.Bit(c.fatal))
	sums.Add(calls.Survived, topology.Bit(c.survived))
	if kind, known := c.failure(shapes); known && c.failed {
		sums.Add(kind, 1)
	}
}

func (t *tally) rowsOf(call *Call, totals *Totals) *rows {
	edge := edgeOfShapes{
		window: uint32(t.window), from: shapeOf(call.From), to: shapeOf(call.To), third: shapeOf(cmp.Or(call.Through, call.Via, call.Within)),
		traits: uint32(topology.Bit(call.Async)<<1 | topology.Bit(call.Presumed)),
	}
	found := t.edges[edge]
	if found == nil {
		found = &rows{stats: totals.Calls.At(call.Key(t.shapes)), endpoint: call.Endpoint(t.shapes)}
		for i, binding := range call.bindings(t.shapes) {
			found.bound[i] = totals.Calls.At(binding.Key())
		}
		t.edges[edge] = found
	}
	return found
}

func (t *tally) countRequest(r *request) {
	totals := t.at(r.entry)
	shape := t.shapes.At(r.entry.Shape)
	place := edgeOfShapes{window: uint32(t.window), to: r.entry.Shape}
	found := t.served[place]
	if found == nil {
		found = &rows{stats: totals.Calls.At(calls.ServedKey(shape.node(), "")), endpoint: shape.Endpoint}
		if shape.Kind != Server {
			found.endpoint = shape.Name
		}
		t.served[place] = found
	}
	found.stats.Latency.Add(micros(r.entry.Duration))
	found.stats.Weigh(shape.Weight)
	sums := found.slots.At(slotOf(r.entry))
	sums.Add(calls.Requests, 1)
	sums.Step(r.steps)
	sums.Time(calls.Total, micros(r.entry.Duration))
	sums.Time(calls.Own, micros(r.entry.Duration-r.waited))
	if shape.Faulty() {
		sums.Add(calls.Errors, 1)
		sums.Add(calls.Inherited, topology.Bit(r.inherited))
	}
}

// finish moves the slots' sums to their rows. Only a service's own endpoints keep their timings.
func (t *tally) finish() {
	for _, edge := range t.edges {
		pulse := edge.slots.Pulse()
		edge.add(pulse, pulse.Counts())
	}
	for _, served := range t.served {
		pulse := served.slots.Pulse()
		served.add(pulse, pulse)
	}
}

func (r *rows) add(pulse, ofEndpoint calls.Pulse) {
	r.stats.AddPulse(pulse)
	if r.endpoint != "" {
		r.stats.AddEndpointPulse(r.endpoint, ofEndpoint)
	}
}

func slotOf(span *Span) calls.Slot { return calls.SlotAt(span.Start / 1e6) }

func micros(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

func shapeOf(span *Span) uint32 {
	if span == nil {
		return 0
	}
	return span.Shape + 1
}
