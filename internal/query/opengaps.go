package query

import (
	"errors"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// The calls of a gap in a counter count in the window in which it ends. So a range that ends within the gap may lack
// some, and learns of them only from the windows after it.

// gapEnds returns the windows after the range in which a gap that began within or before it may end.
func (q *inquiry) gapEnds() (ends topology.Range, err error) {
	after := topology.Range{From: q.Span.To, To: q.Span.To + counters.LongestGap}
	if !q.shows(calls.IPC) || len(q.layers[calls.IPC].manifest.Heard[rollup.AnyFeed].Within(after)) == 0 {
		return ends, nil
	}
	byWindow, err := catalog.Counters(q.ctx, q.env.Store, calls.IPC, after)
	for w, totals := range byWindow {
		near := w < after.From+counters.Lookback
		if after.Contains(w) && (totals[counters.LongGaps] > 0 || near && totals[counters.ShortGaps] > 0) {
			ends = ends.Union(topology.Range{From: w, To: w + 1})
		}
	}
	return ends, err
}

// openGaps returns the doubts, on one side of the nodes, about the gaps that are open at the end of the range.
// With everyNode it asks those that have traffic when the gaps end, since a node may have none before.
func (q *inquiry) openGaps(ids []string, everyNode bool, side topology.Side, view topology.View) (calls.Table, error) {
	ends, err := q.gapEnds()
	if err != nil || ends.Empty() {
		return nil, q.unlessPartial(err)
	}
	scope := q.Scope
	scope.Span = ends
	scope.Layers = []calls.Layer{calls.IPC}
	later, err := q.engine.begin(q.ctx, scope)
	if err == nil && everyNode {
		ids, err = later.callers()
	}
	if err != nil {
		return nil, q.unlessPartial(err)
	}
	seen, err := later.readCalls(ids, side, view, countsOnly, nil)
	q.inherit(later)
	maps.DeleteFunc(seen[calls.IPC], func(key calls.Key, _ *calls.Stats) bool { return !key.Straddles(q.Span.To) })
	return seen[calls.IPC], q.unlessPartial(err)
}

// unlessPartial returns a failure of the IPC layer, unless the answer can do without that and says so.
func (q *inquiry) unlessPartial(err error) error {
	if err == nil || errors.Is(err, ErrTooCostly) || !q.doWithout(calls.IPC, err) {
		return err
	}
	return nil
}

// addOpenGaps adds those doubts to the calls of the range.
func (q *inquiry) addOpenGaps(all *tables, ids []string, everyNode bool, side topology.Side, view topology.View) error {
	open, err := q.openGaps(ids, everyNode, side, view)
	if all[calls.IPC] == nil {
		all[calls.IPC] = open
		return err
	}
	for key, doubt := range open {
		all[calls.IPC].At(key).Merge(doubt)
	}
	return err
}

// markPointsInGaps gives each point of a series the doubts about the gaps that are open at its end.
func (q *inquiry) markPointsInGaps(points map[uint32]calls.Table, of seriesOf) error {
	open, err := q.openGaps(of.callers, false, topology.Out, q.View)
	if open == nil {
		open = calls.Table{}
	}
	maps.DeleteFunc(open, func(key calls.Key, _ *calls.Stats) bool { return !of.wanted(key.Link()) })
	for _, start := range slices.Backward(slices.Sorted(maps.Keys(points))) {
		end := start + 1
		if next, _ := slices.BinarySearch(of.cuts, end); next < len(of.cuts) {
			end = of.cuts[next]
		}
		maps.DeleteFunc(open, func(key calls.Key, _ *calls.Stats) bool { return !key.Straddles(topology.Window(end)) })
		point := points[start]
		if len(point) == 0 {
			continue
		}
		for key, doubt := range open {
			point.At(key).Merge(doubt)
		}
		// It now holds both the gaps that go on and those that end in it.
		for key, doubt := range point {
			if key.GapFrom != 0 {
				open[key] = doubt
			}
		}
	}
	return err
}
