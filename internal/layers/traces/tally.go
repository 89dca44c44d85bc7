package traces

import (
	"cmp"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Totals is what some spans show of one window.
type Totals struct {
	Calls           calls.Table
	Spans, Unpaired uint64
	// Uncertain counts the spans that were left out, because they may have been counted before.
	Uncertain uint64
}

// Change is how a merge alters a window.
type Change struct{ added, retracted Totals }

// Changes holds those of each window.
type Changes map[topology.Window]*Change

func (c Changes) at(w topology.Window) *Change {
	if c[w] == nil {
		c[w] = &Change{added: Totals{Calls: calls.Table{}}, retracted: Totals{Calls: calls.Table{}}}
	}
	return c[w]
}

// Apply makes the change. Additions come first, since they repeat most of what is retracted.
func (t *Totals) Apply(c *Change) {
	for key, stats := range c.added.Calls {
		t.Calls.At(key).Merge(stats)
	}
	t.Calls.Retract(c.retracted.Calls)
	t.Uncertain += c.added.Uncertain
	t.Spans += c.added.Spans
	t.Unpaired += c.added.Unpaired
	t.Spans -= min(t.Spans, c.retracted.Spans)
	t.Unpaired -= min(t.Unpaired, c.retracted.Unpaired)
}

// tally is the Observer that counts one half of each Change.
type tally struct {
	shapes     *Shapes
	changes    Changes
	retracting bool
	// edges and present spare building and hashing a key of strings for each call and each span.
	edges   map[edgeOfShapes]rows
	present []presence
	totals  *Totals
	window  topology.Window
}

// edgeOfShapes is small, since one is hashed for each call. A call has one of through, via and within at most.
type edgeOfShapes struct{ window, from, to, third, traits uint32 }

// rows is where a call counts, and the bindings that it shows.
type rows struct {
	call  *calls.Stats
	bound [2]*calls.Stats
}

// presence is where the spans of a shape counted last.
type presence struct {
	totals *Totals
	stats  *calls.Stats
}

func newTally(shapes *Shapes, changes Changes, retracting bool) *tally {
	return &tally{shapes: shapes, changes: changes, retracting: retracting, edges: map[edgeOfShapes]rows{}}
}

func (t *tally) count(p *pairer, spans []Span) {
	for i := range spans {
		if !t.shapes.At(spans[i].Shape).is(Link) {
			t.countSpan(&spans[i])
		}
	}
	for trace := range byTrace(spans) {
		p.relate(t.shapes, trace)
		p.observe(t)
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
	timed := call.Timed(t.shapes)
	rows := t.rowsOf(&call, t.at(timed))
	for _, binding := range rows.bound {
		if binding != nil {
			binding.Requests++
		}
	}
	stats := rows.call
	counts := calls.Counts{Requests: 1}
	failed := call.Failed(t.shapes)
	if failed {
		counts.Errors = 1
	}
	stats.Add(call.Endpoint(t.shapes), counts)
	stats.Latency.Add(time.Duration(timed.Duration) * time.Microsecond)
	stats.Weigh(call.Weight)
	// An example cannot be retracted, so only a call with both its spans gives one.
	if call.From != nil && call.To != nil {
		stats.Example(timed.Trace.Bytes(), failed)
	}
}

func (t *tally) rowsOf(call *Call, totals *Totals) rows {
	edge := edgeOfShapes{
		window: uint32(t.window), from: shapeOf(call.From), to: shapeOf(call.To), third: shapeOf(cmp.Or(call.Through, call.Via, call.Within)),
		traits: uint32(topology.Bit(call.Async)<<1 | topology.Bit(call.Presumed)),
	}
	found, known := t.edges[edge]
	if !known {
		found.call = totals.Calls.At(call.Key(t.shapes))
		for i, binding := range call.bindings(t.shapes) {
			found.bound[i] = totals.Calls.At(binding.Key())
		}
		t.edges[edge] = found
	}
	return found
}

// bindings lists the names for which the call shows who answers.
func (c *Call) bindings(shapes *Shapes) (bindings []calls.Binding) {
	if c.From == nil || c.To == nil || c.Async || c.Presumed {
		return nil
	}
	client := shapes.At(c.From.Shape)
	server := shapes.At(c.To.Shape)
	if client.Kind != Client || client.way == calls.Store || server.Kind != Server && server.Kind != Unspecified {
		return nil
	}
	for _, name := range [...]string{client.Called, client.rpc} {
		if name != "" {
			bindings = append(bindings, calls.Binding{Relation: calls.Answers, Name: name, Service: server.Node})
		}
	}
	return bindings
}

func shapeOf(span *Span) uint32 {
	if span == nil {
		return 0
	}
	return span.Shape + 1
}

// Timed is the span that gives the call its time and duration: the client's, if there is one.
func (c *Call) Timed(shapes *Shapes) *Span {
	if c.To == nil || c.From != nil && shapes.At(c.From.Shape).Kind == Client {
		return c.From
	}
	return c.To
}

// Failed reports whether either side says so.
func (c *Call) Failed(shapes *Shapes) bool {
	return shapes.At(c.Timed(shapes).Shape).is(Failed) || c.To != nil && shapes.At(c.To.Shape).is(Failed)
}

// Endpoint is what the callee served, if it says.
func (c *Call) Endpoint(shapes *Shapes) string {
	if c.To == nil {
		return ""
	}
	return shapes.At(c.To.Shape).Endpoint
}

// Key names the call's edge.
func (c *Call) Key(shapes *Shapes) calls.Key {
	key := calls.Key{Async: c.Async, Inferred: c.To == nil && c.Through == nil}
	end := func(span *Span) topology.Endpoint {
		if span == nil {
			return peerNode(shapes.At(cmp.Or(c.Through, c.From).Shape))
		}
		key.Protocol = cmp.Or(key.Protocol, shapes.At(span.Shape).Protocol)
		return shapes.At(span.Shape).node()
	}
	callee := end(c.To)
	key.Caller = end(c.From)
	key.Callee = callee
	if c.Via != nil {
		key.Via = shapes.At(c.Via.Shape).Node
	}
	if c.Within != nil {
		key.Callee = callee.WithKind(topology.Database)
		key.Protocol = cmp.Or(shapes.At(c.Within.Shape).Protocol, key.Protocol)
	}
	return key
}
