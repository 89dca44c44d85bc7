package rollup

import (
	"slices"
	"sort"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Runs is a set of windows, as spans that are in order and do not touch. No method changes its receiver.
type Runs []topology.Range

// after is the index of the first run that ends after the window.
func (r Runs) after(w topology.Window) int {
	return sort.Search(len(r), func(i int) bool { return r[i].To > w })
}

// Has reports whether the window is in the set.
func (r Runs) Has(w topology.Window) bool {
	i := r.after(w)
	return i < len(r) && r[i].From <= w
}

// With returns the set with a span added.
func (r Runs) With(span topology.Range) Runs {
	if span.Empty() {
		return r
	}
	first := sort.Search(len(r), func(i int) bool { return r[i].To >= span.From })
	last := first
	for ; last < len(r) && r[last].From <= span.To; last++ {
		span = span.Union(r[last])
	}
	return slices.Concat(r[:first], Runs{span}, r[last:])
}

// Within returns the windows that are also in a span.
func (r Runs) Within(span topology.Range) (inside Runs) {
	for _, run := range r[r.after(span.From):] {
		if run = run.Within(span); run.Empty() {
			break
		}
		inside = append(inside, run)
	}
	return inside
}

// Without returns the windows that are not in another set.
func (r Runs) Without(other Runs) (rest Runs) {
	for _, run := range r {
		for _, hole := range other.Within(run) {
			if run.From < hole.From {
				rest = append(rest, topology.Range{From: run.From, To: hole.From})
			}
			run.From = hole.To
		}
		if !run.Empty() {
			rest = append(rest, run)
		}
	}
	return rest
}

// Union returns the windows of both sets.
func (r Runs) Union(other Runs) Runs {
	all := Runs{r.Extent().Union(other.Extent())}
	return all.Without(all.Without(r).Without(other))
}

// Extent is the span from the first window to the last.
func (r Runs) Extent() topology.Range {
	if len(r) == 0 {
		return topology.Range{}
	}
	return topology.Range{From: r[0].From, To: r[len(r)-1].To}
}

// Len is the number of windows.
func (r Runs) Len() (n int) {
	for _, run := range r {
		n += int(run.To - run.From)
	}
	return n
}

// Encode returns the stored form.
func (r Runs) Encode() *messages.Runs {
	stored := &messages.Runs{}
	for _, run := range r {
		stored.Bounds = append(stored.Bounds, uint32(run.From), uint32(run.To))
	}
	return stored
}

// DecodeRuns reads the stored form.
func DecodeRuns(stored *messages.Runs) Runs {
	runs := make(Runs, len(stored.GetBounds())/2)
	for i := range runs {
		runs[i] = topology.Range{From: topology.Window(stored.Bounds[2*i]), To: topology.Window(stored.Bounds[2*i+1])}
	}
	return runs
}
