package traces

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// seenCall is a call, and what the other calls of its request show of it.
type seenCall struct {
	Call
	failed bool
	// retry is set if it repeats a call that had failed.
	retry bool
	// fatal or survived is set if it failed for good, by whether its request then failed.
	fatal, survived bool
}

// try is a call that a request waited for.
type try struct {
	request int32
	// callee and operation are the same for a call and its retries.
	callee, operation string
	*seenCall
}

func (t try) compare(other try) int {
	return cmp.Or(cmp.Compare(t.request, other.request), cmp.Compare(t.callee, other.callee), cmp.Compare(t.operation, other.operation))
}

// judgeTries finds the retries among the calls of a trace, and what became of each request whose call failed.
func (r *requests) judgeTries(p *pairer, seen []seenCall) {
	r.tries = r.tries[:0]
	for i := range seen {
		call := &seen[i]
		if at := r.requestOf(p, call.From); at != none && (!call.Async || call.To == nil) {
			client := p.shapes.At(call.From.Shape)
			callee := client.Called
			if callee == "" && call.To != nil {
				callee = p.shapes.At(call.To.Shape).Node
			}
			r.tries = append(r.tries, try{at, callee, client.Name, call})
		}
	}
	slices.SortStableFunc(r.tries, func(a, b try) int { return cmp.Or(a.compare(b), cmp.Compare(a.From.Start, b.From.Start)) })
	for tries := range topology.Runs(r.tries, func(a, b try) bool { return a.compare(b) == 0 }) {
		r.judgeRun(p, tries)
	}
}

// clockTick is how far a span may seem to start before the one that it followed has ended. Node rounds to milliseconds.
const clockTick = 1000

func (r *requests) judgeRun(p *pairer, tries []try) {
	request := &r.list[tries[0].request]
	for i, try := range tries {
		if !try.failed {
			continue
		}
		if next := i + 1; next < len(tries) && tries[next].From.Start+clockTick >= try.From.Start+try.From.Duration {
			tries[next].retry = true
			continue
		}
		request.inherited = true
		try.fatal = p.shapes.At(request.entry.Shape).Faulty()
		try.survived = !try.fatal
	}
}

func (r *requests) requestOf(p *pairer, span *Span) int32 {
	if span != nil {
		for i := range p.withID(span.ID) {
			if &p.spans[i] == span {
				return r.of[i]
			}
		}
	}
	return none
}
