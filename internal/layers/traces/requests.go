package traces

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// request is the work that a service did for one call, message or job. Its first span is its entry.
type request struct {
	entry *Span
	// waited is the part of the entry's duration that was spent on others, and steps counts the other spans.
	waited int64
	steps  uint32
	// inherited is set if one of its calls failed for good.
	inherited bool
}

// wait is a stretch of a request's time.
type wait struct {
	request  int32
	from, to int64
}

// unvisited and visiting stand in requests.of while it is being filled.
const (
	unvisited = -2 - iota
	visiting
)

// requests divides a trace among its requests.
type requests struct {
	list []request
	// of holds each span's place in the list, or none.
	of    []int32
	path  []int32
	waits []wait
	tries []try
}

// find reads the trace that was last related.
func (r *requests) find(p *pairer) {
	r.list = r.list[:0]
	r.waits = r.waits[:0]
	r.of = r.of[:0]
	for i := range int32(len(p.spans)) {
		if p.enters(i) {
			r.of = append(r.of, int32(len(r.list)))
			r.list = append(r.list, request{entry: &p.spans[i]})
		} else {
			r.of = append(r.of, unvisited)
		}
	}
	for i := range int32(len(p.spans)) {
		r.trace(p, i)
	}
	for i := range int32(len(p.spans)) {
		r.addSpan(p, i)
	}
	r.sumWaits()
}

// enters reports whether a span begins a request.
func (p *pairer) enters(i int32) bool {
	own := p.shape(i)
	if own.Service == "" || own.is(Link|Waits) || p.notes[i]&(passive|repeated) != 0 {
		return false
	}
	parent := p.parents[i]
	switch {
	case own.Kind == Client || own.Kind == Producer:
		return false
	case own.Kind == Consumer:
		return p.notes[i]&answered == 0
	case parent == none:
		return own.Kind == Server || p.spans[i].Parent == 0
	}
	above := p.shape(parent)
	return !above.sameService(own) || own.Kind == Server && above.Kind == Client
}

// trace gives a span the request of its nearest entry within its service.
func (r *requests) trace(p *pairer, i int32) {
	r.path = r.path[:0]
	for i != none && r.of[i] == unvisited {
		r.of[i] = visiting
		r.path = append(r.path, i)
		if parent := p.parents[i]; parent != none && p.shape(parent).sameService(p.shape(i)) {
			i = parent
		} else {
			i = none
		}
	}
	found := int32(none)
	if i != none && r.of[i] != visiting { // the parents may form a ring
		found = r.of[i]
	}
	for _, i := range slices.Backward(r.path) {
		if found != none && !near(r.list[found].entry, &p.spans[i]) {
			found = none
		}
		r.of[i] = found
	}
}

func (r *requests) addSpan(p *pairer, i int32) {
	span := &p.spans[i]
	own := p.shape(i)
	at := r.of[i]
	switch parent := p.parents[i]; {
	case at == none || own.is(Link):
	case r.list[at].entry != span:
		r.list[at].steps++
		if own.Kind == Client || own.Kind == Producer || own.is(Waits) {
			r.addWait(at, span)
		}
	case parent != none && own.Kind != Consumer && !own.is(Follows) && p.shape(parent).Kind <= Server:
		r.addWait(r.of[parent], span) // its caller made no span for the call
	}
}

func (r *requests) addWait(at int32, span *Span) {
	if at != none {
		entry := r.list[at].entry
		r.waits = append(r.waits, wait{at, max(span.Start, entry.Start), min(span.Start+span.Duration, entry.Start+entry.Duration)})
	}
}

// sumWaits counts once the time in which several calls were under way.
func (r *requests) sumWaits() {
	slices.SortFunc(r.waits, func(a, b wait) int {
		if a.request != b.request {
			return cmp.Compare(a.request, b.request)
		}
		return cmp.Compare(a.from, b.from)
	})
	for waits := range topology.Runs(r.waits, func(a, b wait) bool { return a.request == b.request }) {
		until := waits[0].from
		for _, w := range waits {
			r.list[w.request].waited += max(w.to-max(w.from, until), 0)
			until = max(until, w.to)
		}
	}
}
