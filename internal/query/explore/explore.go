// Package explore answers the questions that need whole traces: the paths that requests take, and examples of an edge.
package explore

import (
	"cmp"
	"context"
	"math"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/archive"
)

// What one question may read.
const (
	maxRows = 4 << 20
	// quickRows is for a question that is only a part of another.
	quickRows = 256 << 10
	maxTraces = 10_000
	maxSpans  = 1 << 20
	// margin is how long, in microseconds, before and after the spans that match the rest of their traces is looked for.
	margin = 5 * 60 * 1e6
)

// Explorer reads the traces of a range of time.
type Explorer struct {
	Archive *archive.Archive
	Span    topology.Range
	// Slots, if set, narrows the span's first and last window.
	Slots calls.Slots
	// Name, if set, gives the id on the map of what spans call by this name.
	Name func(string) string
}

func (e *Explorer) name(written string) string {
	if e.Name == nil || written == "" {
		return calls.ParseMention(written).Name
	}
	return e.Name(written)
}

func (e *Explorer) within(span *traces.Span) bool {
	return e.Slots.Cutting(e.Span).Contains(calls.SlotAt(span.Start / 1e6))
}

// choice is the traces that match. If they are too many it keeps those with the lowest hashes, which is a fair sample.
type choice struct {
	chosen      map[traces.TraceID]bool
	ceiling     uint64
	first, last int64
}

func (c *choice) admits(trace traces.TraceID) bool { return trace.Hash() <= c.ceiling }

func (c *choice) halve() {
	c.ceiling /= 2
	for trace := range c.chosen {
		if !c.admits(trace) {
			delete(c.chosen, trace)
		}
	}
}

// load returns the traces that have a span in the range which matches, and reports whether those are all.
func (e *Explorer) load(ctx context.Context, rows int, matches func(*traces.Shape) bool) (set *traces.Set, all bool, err error) {
	c := &choice{chosen: map[traces.TraceID]bool{}, ceiling: math.MaxUint64, first: math.MaxInt64}
	set = &traces.Set{}
	slots := e.Slots.Cutting(e.Span)
	scan := archive.Scan{From: slots.From.Start().UnixMicro(), To: slots.To.Start().UnixMicro(), MaxRows: rows, Wanted: c.admits, Into: set}
	scan.Took = func() { e.choose(c, set, matches) }
	searched, err := e.Archive.Read(ctx, scan)
	if err != nil || len(c.chosen) == 0 {
		return set, searched, err
	}
	scan.From = c.first - margin
	scan.To = c.last + margin
	scan.MaxRows = 2 * rows
	scan.Wanted = func(trace traces.TraceID) bool { return c.chosen[trace] }
	scan.Took = func() { shed(c, set) }
	fetched, err := e.Archive.Read(ctx, scan)
	return set, searched && fetched && c.ceiling == math.MaxUint64, err
}

func (e *Explorer) choose(c *choice, set *traces.Set, matches func(*traces.Shape) bool) {
	verdicts := map[uint32]bool{}
	for i := range set.Spans {
		span := &set.Spans[i]
		match, known := verdicts[span.Shape]
		if !known {
			match = matches(set.Shapes.At(span.Shape))
			verdicts[span.Shape] = match
		}
		if match && e.within(span) {
			c.chosen[span.Trace] = true
			c.first = min(c.first, span.Start)
			c.last = max(c.last, span.Start)
		}
	}
	for set.Reset(); len(c.chosen) > maxTraces; {
		c.halve()
	}
}

// shed drops whole traces until their spans fit in memory.
func shed(c *choice, set *traces.Set) {
	for len(set.Spans) > maxSpans {
		c.halve()
		kept := set.Spans[:0]
		for _, span := range set.Spans {
			if c.chosen[span.Trace] {
				kept = append(kept, span)
			}
		}
		set.Spans = kept
	}
}

// mentions matches the spans of a node, and those that name it as their peer.
func (e *Explorer) mentions(node, endpoint string) func(*traces.Shape) bool {
	return func(s *traces.Shape) bool {
		if endpoint != "" {
			return s.Endpoint == endpoint && e.name(s.Node) == node
		}
		return e.name(s.Node) == node || e.name(s.Called) == node
	}
}

// callList is the Observer that keeps a trace's calls.
type callList []traces.Call

func (l *callList) Call(call traces.Call) { *l = append(*l, call) }
func (l *callList) Unpaired(*traces.Span) {}

func (l *callList) of(trace traces.Paired) callList {
	*l = (*l)[:0]
	trace.Observe(l)
	return *l
}

// ends names a call's caller and callee.
func (e *Explorer) ends(shapes *traces.Shapes, call *traces.Call) (caller, callee string) {
	end := func(span *traces.Span) string {
		if span == nil {
			return e.name(shapes.At(cmp.Or(call.Through, call.From).Shape).Called)
		}
		return e.name(shapes.At(span.Shape).Node)
	}
	return end(call.From), end(call.To)
}
