package explore

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// maxSteps is where a path is cut.
const maxSteps = 64

// branch is the way from the start of a request to one step. Traces that go the same way share it.
type branch struct {
	fork
	depth int
	// seen and passed are the number of the last trace that came here, and that went further.
	seen, passed int
	// ended counts the traces in which nothing follows, and failed those in which a call on the way failed.
	ended, failed int
	failedIn      int
	example       traces.TraceID
}

type fork struct {
	before *branch
	step   servicemap.Step
}

func (b *branch) steps() (steps []servicemap.Step) {
	for ; b != nil; b = b.before {
		steps = append(steps, b.step)
	}
	slices.Reverse(steps)
	return steps
}

// tree gathers the paths of traces.
type tree struct {
	*Explorer
	shapes   *traces.Shapes
	branches map[fork]*branch

	// These are of the trace being added.
	number   int
	trace    traces.Paired
	incoming map[*traces.Span]*traces.Call
	places   map[*traces.Span]*branch
	visited  []*branch
}

func (e *Explorer) grow(set *traces.Set) *tree {
	t := &tree{Explorer: e, shapes: &set.Shapes, branches: map[fork]*branch{}}
	var calls callList
	for trace := range set.Traces() {
		t.add(trace, calls.of(trace))
	}
	return t
}

func (t *tree) add(trace traces.Paired, calls callList) {
	t.number++
	t.trace = trace
	t.visited = t.visited[:0]
	t.incoming = map[*traces.Span]*traces.Call{}
	t.places = map[*traces.Span]*branch{}
	for i := range calls {
		if call := &calls[i]; call.To != nil {
			t.incoming[call.To] = call
		}
	}
	for i := range trace.Spans() {
		t.place(i)
	}
	for _, call := range calls {
		end := t.places[cmp.Or(call.To, call.From)]
		if call.To == nil {
			_, callee := t.ends(t.shapes, &call)
			if callee == "" { // a loopback port that nothing names
				continue
			}
			end = t.follow(end, servicemap.Step{Service: callee, Async: call.Async})
		}
		if call.Failed(t.shapes) {
			end.failedIn = t.number
		}
	}
	for _, b := range t.visited {
		if b.passed != t.number {
			t.end(b, trace.Spans()[0].Trace)
		}
	}
}

func (t *tree) end(last *branch, trace traces.TraceID) {
	last.ended++
	if last.ended == 1 {
		last.example = trace
	}
	for b := last; b != nil; b = b.before {
		if b.failedIn == t.number {
			last.failed++
			return
		}
	}
}

// place finds the branch of a span and of those above it, with no recursion, as parents may form a long chain or a ring.
func (t *tree) place(i int) {
	spans := t.trace.Spans()
	var chain []int
	for ; i >= 0; i = t.trace.Parent(i) {
		if _, met := t.places[&spans[i]]; met {
			break
		}
		t.places[&spans[i]] = nil
		chain = append(chain, i)
	}
	for _, i := range slices.Backward(chain) {
		var above *branch
		if parent := t.trace.Parent(i); parent >= 0 {
			above = t.places[&spans[parent]]
		}
		if !t.trace.Passive(i) {
			above = t.enter(above, &spans[i])
		}
		t.places[&spans[i]] = above
	}
}

func (t *tree) enter(above *branch, span *traces.Span) *branch {
	own := t.shapes.At(span.Shape)
	call := t.incoming[span]
	step := servicemap.Step{Service: t.name(own.Node), Endpoint: own.Endpoint}
	switch {
	case step.Service == "":
		return nil
	case call == nil && above != nil && above.step.Service == step.Service:
		return above
	case call == nil:
		return t.follow(nil, step)
	case call.Through != nil:
		if call.Through == span {
			above = nil // what put the message there is unknown
		}
		queue, _ := t.ends(t.shapes, call)
		above = t.follow(above, servicemap.Step{Service: queue, Async: call.Async})
	}
	step.Async = call.Async
	return t.follow(above, step)
}

func (t *tree) follow(before *branch, step servicemap.Step) *branch {
	if before != nil && before.depth == maxSteps {
		return before
	}
	b := t.branches[fork{before, step}]
	if b == nil {
		b = &branch{fork: fork{before, step}, depth: 1}
		t.branches[b.fork] = b
	}
	if before != nil {
		b.depth = before.depth + 1
		before.passed = t.number
	}
	if b.seen != t.number {
		b.seen, t.visited = t.number, append(t.visited, b)
	}
	return b
}
