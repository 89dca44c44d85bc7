package traces

import (
	"cmp"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// tally is the Observer that counts one half of each Change.
type tally struct {
	shapes     *Shapes
	changes    Changes
	retracting bool
	onlyEdges  bool
	// These spare building and hashing a key of strings for each call, request and span.
	edges map[edgeOfShapes]*rows
	// served is by the window, and below it the shape.
	served map[uint64]*rows
	// last goes by shape, and spares most of the looks into those maps.
	last   []lastCounted
	totals *Totals
	window topology.Window
	// These are of the trace that is being counted.
	seen      []seenCall
	anyFailed bool
	requests  requests
}

// edgeOfShapes is small, since one is hashed for each call. A call has one of through, via and within at most.
type edgeOfShapes struct{ window, from, to, third, traits uint32 }

// lastCounted is where the spans of a shape counted last, within the totals of one window.
type lastCounted struct {
	totals  *Totals
	present *calls.Stats
	served  *rows
	// called is where a call that such a span timed counted, if it had that edge.
	called *rows
	edge   edgeOfShapes
}

func (m *Merge) newTally(changes Changes, retracting bool) *tally {
	return &tally{
		shapes: &m.set.Shapes, changes: changes, retracting: retracting, onlyEdges: m.OnlyEdges,
		edges: map[edgeOfShapes]*rows{}, served: map[uint64]*rows{},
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
		t.countTrace(p)
	}
}

func (t *tally) countTrace(p *pairer) {
	t.seen = t.seen[:0]
	t.anyFailed = false
	p.observe(t)
	if t.anyFailed || !t.onlyEdges {
		t.requests.find(p)
	}
	if t.anyFailed {
		t.requests.judgeTries(p, t.seen)
	}
	for i := range t.seen {
		t.countCall(&t.seen[i])
	}
	if !t.onlyEdges {
		for i := range t.requests.list {
			t.countRequest(&t.requests.list[i])
		}
	}
	for _, pair := range p.sidecars {
		beside := calls.Binding{Relation: calls.Beside, Name: t.shapes.At(pair[0].Shape).Node, Service: t.shapes.At(pair[1].Shape).Node}
		t.at(pair[0]).Calls.At(beside.Key()).Requests++
	}
}

func (t *tally) countSpan(span *Span) {
	totals := t.at(span)
	totals.Spans++
	shape := t.shapes.At(span.Shape)
	if shape.Service == "" || shape.role != application {
		return
	}
	last := t.lastOf(span, totals)
	if last.present == nil {
		last.present = totals.Calls.At(calls.PresentKey(shape.node(), shape.resource))
	}
	last.present.Requests++
	last.present.Seen.Add(uint32(span.Start / 1e6))
}

func (t *tally) lastOf(span *Span, totals *Totals) *lastCounted {
	if int(span.Shape) >= len(t.last) {
		t.last = append(t.last, make([]lastCounted, t.shapes.Len()-len(t.last))...)
	}
	last := &t.last[span.Shape]
	if last.totals != totals {
		*last = lastCounted{totals: totals}
	}
	return last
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
	failed := call.Failed(t.shapes)
	t.anyFailed = t.anyFailed || failed
	t.seen = append(t.seen, seenCall{Call: call, failed: failed})
}

func (t *tally) countCall(call *seenCall) {
	timed := call.Timed(t.shapes)
	rows := t.rowsOf(&call.Call, timed)
	rows.stats.Weigh(call.Weight)
	taken := sampleOf(timed)
	taken.marks = call.marks(t.shapes)
	// An example cannot be retracted, so only a call with both its spans gives one.
	if call.From != nil && call.To != nil {
		rows.stats.Example(timed.Trace.Bytes(), call.failed)
		if timed == call.From && !call.Async {
			taken.part = max(call.From.Duration-call.To.Duration, 0)
		}
	}
	rows.add(taken)
}

func (c *seenCall) marks(shapes *Shapes) measures {
	marks := only(calls.Retries, c.retry)
	if !c.failed {
		return marks
	}
	kind, known := c.failure(shapes)
	return marks | only(calls.Errors, true) | only(kind, known) | only(calls.Fatal, c.fatal) | only(calls.Survived, c.survived)
}

func (t *tally) rowsOf(call *Call, timed *Span) *rows {
	totals := t.at(timed)
	edge := edgeOfShapes{
		window: uint32(t.window), from: shapeOf(call.From), to: shapeOf(call.To), third: shapeOf(cmp.Or(call.Through, call.Via, call.Within)),
		traits: uint32(topology.Bit(call.Async)<<1 | topology.Bit(call.Presumed)),
	}
	last := t.lastOf(timed, totals)
	if last.called != nil && last.edge == edge {
		return last.called
	}
	found := t.edges[edge]
	if found == nil {
		found = &rows{stats: totals.Calls.At(call.Key(t.shapes)), endpoint: call.Endpoint(t.shapes)}
		for i, binding := range call.bindings(t.shapes) {
			found.bound[i] = totals.Calls.At(binding.Key())
		}
		t.edges[edge] = found
	}
	last.called = found
	last.edge = edge
	return found
}

func (t *tally) servedBy(entry *Span) *rows {
	totals := t.at(entry)
	last := t.lastOf(entry, totals)
	if last.served != nil {
		return last.served
	}
	place := uint64(t.window)<<32 | uint64(entry.Shape)
	if t.served[place] == nil {
		shape := t.shapes.At(entry.Shape)
		t.served[place] = &rows{stats: totals.Calls.At(calls.ServedKey(shape.node(), "")), endpoint: shape.Endpoint}
		if shape.Kind != Server {
			t.served[place].endpoint = shape.Name
		}
	}
	last.served = t.served[place]
	return last.served
}

func (t *tally) countRequest(r *request) {
	shape := t.shapes.At(r.entry.Shape)
	found := t.servedBy(r.entry)
	found.stats.Weigh(shape.Weight)
	taken := sampleOf(r.entry)
	taken.part = max(r.entry.Duration-r.waited, 0)
	taken.steps = r.steps
	taken.marks = only(calls.Errors, shape.Faulty()) | only(calls.Inherited, shape.Faulty() && r.inherited)
	found.add(taken)
}

// finish sums the samples into their rows. It must be called before the changes are used.
func (t *tally) finish() {
	if len(t.edges)+len(t.served) == 0 {
		return
	}
	recorder := &calls.WindowRecorder{}
	for place, edge := range t.edges {
		edge.sum(recorder, topology.Window(place.window), calls.Gap)
	}
	for place, served := range t.served {
		served.sum(recorder, topology.Window(place>>32), calls.Own)
	}
}

func shapeOf(span *Span) uint32 {
	if span == nil {
		return 0
	}
	return span.Shape + 1
}
