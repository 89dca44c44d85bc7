package traces

import (
	"cmp"
	"net/netip"
	"strings"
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
	// edges spares building and hashing a key of strings for each call.
	edges  map[edgeOfShapes]*calls.Stats
	totals *Totals
	window topology.Window
}

type edgeOfShapes struct{ window, from, to, through, async uint32 }

func newTally(shapes *Shapes, changes Changes, retracting bool) *tally {
	return &tally{shapes: shapes, changes: changes, retracting: retracting, edges: map[edgeOfShapes]*calls.Stats{}}
}

func (t *tally) count(p *pairer, spans []Span) {
	for i := range spans {
		if !t.shapes.At(spans[i].Shape).is(Link) {
			t.at(&spans[i]).Spans++
		}
	}
	for trace := range byTrace(spans) {
		p.relate(t.shapes, trace)
		p.observe(t)
	}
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
	totals := t.at(timed)
	edge := edgeOfShapes{window: uint32(t.window), from: shapeOf(call.From), to: shapeOf(call.To), through: shapeOf(call.Through)}
	if call.Async {
		edge.async = 1
	}
	stats := t.edges[edge]
	if stats == nil {
		stats = totals.Calls.At(call.Key(t.shapes))
		t.edges[edge] = stats
	}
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
		return calls.Node(topology.Service, shapes.At(span.Shape).Service)
	}
	callee := end(c.To)
	key.Caller = end(c.From)
	key.Callee = callee
	return key
}

func peerNode(s *Shape) topology.Endpoint {
	kind := [...]topology.Kind{ServicePeer: topology.Service, DatabasePeer: topology.Database, QueuePeer: topology.Queue}[s.PeerKind]
	if s.PeerKind == HostPeer {
		kind = hostKind(s.Peer)
	}
	return calls.Node(kind, s.Peer)
}

// hostKind takes a name for a service's unless it looks public.
func hostKind(host string) topology.Kind {
	if _, err := netip.ParseAddr(host); err == nil {
		return topology.Address
	}
	labels := strings.Split(host, ".")
	switch last := labels[len(labels)-1]; {
	case len(labels) == 1, last == "local", last == "svc", last == "internal", last == "consul":
		return topology.Service
	}
	return topology.External
}
