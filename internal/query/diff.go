package query

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Diff compares the scope's map with that of another range. Both are grouped and filtered by the properties at
// Scope.At, so that a new owner moves no edge. The verdict is on all the pages.
func (e *Engine) Diff(ctx context.Context, scope Scope, baseline Baseline, check Check) (*servicemap.CheckedDiff, error) {
	scope.namedWith = baseline.Span
	q, after, err := e.beginWithEdges(ctx, scope)
	if err != nil {
		return nil, err
	}
	earlier, err := e.beginEarlier(ctx, scope, q, baseline)
	if err != nil {
		return nil, err
	}
	before, err := earlier.allEdges()
	if err != nil {
		return nil, err
	}
	q.inherit(earlier)
	if err := check.narrow(after, before); err != nil {
		return nil, err
	}
	by := comparison{scale: q.scalesTo(earlier), factor: baseline.Factor, before: before.histograms(), after: after.histograms()}
	all := by.compare(before.edges, after.edges)
	// The edges of a caller that could not be asked have not come or gone.
	all = slices.DeleteFunc(all, func(d difference) bool { return q.unreached[d.key().First] })
	page, next := cut(q.Page, all, (*difference).key)
	diff := &servicemap.Diff{Range: q.timeRange(), BeforeFrom: earlier.timeRange().From, BeforeTo: earlier.timeRange().To}
	after.include(before)
	if diff.Nodes, err = after.describe(fill(diff, page)); err != nil {
		return nil, err
	}
	diff.ChangedNodes, err = q.changedNodes(earlier, after.kinds)
	found, errFound := check.diagnose(q, earlier)
	if err = cmp.Or(err, errFound); err != nil {
		return nil, err
	}
	diff.Status = q.status(next)
	diff.BeforeGaps = earlier.status("").Gaps
	was := side{before.edges, earlier.missingBeside(q, "earlier"), earlier.unseenNodes()}
	is := side{after.edges, q.missingBeside(earlier, "later"), q.unseenNodes()}
	diff.Inconclusive = len(was.missing)+len(is.missing)+len(was.unseen)+len(is.unseen) > 0
	return &servicemap.CheckedDiff{Diff: *diff, Verdict: check.verdict(was, is, all, found)}, nil
}

func rounded(ratio float64) float64 { return math.Round(ratio*1e4) / 1e4 }

// include makes another list's nodes known.
func (l *edgeList) include(other *edgeList) {
	maps.Copy(other.kinds, l.kinds)
	maps.Copy(other.grouping.groups, l.grouping.groups)
	maps.Copy(other.grouping.expanded, l.grouping.expanded)
	l.kinds = other.kinds
	l.grouping = other.grouping
}

// fill sorts the differences into the answer's lists, and returns the ends of their edges.
func fill(diff *servicemap.Diff, page []difference) map[string]bool {
	diff.Added = []servicemap.Edge{}
	diff.Removed = []servicemap.Edge{}
	diff.Changed = []servicemap.EdgeChange{}
	ends := map[string]bool{}
	for _, d := range page {
		key := d.key()
		ends[key.First] = true
		ends[key.Second] = true
		switch {
		case d.before == nil:
			diff.Added = append(diff.Added, *d.after)
		case d.after == nil:
			diff.Removed = append(diff.Removed, *d.before)
		default:
			diff.Changed = append(diff.Changed, servicemap.EdgeChange{
				Source: key.First, Target: key.Second, Changes: d.changes, Ratio: rounded(d.ratio),
				ErrorRate: d.errorRate, Latency: d.latency, Before: *d.before, After: *d.after,
			})
		}
	}
	return ends
}

// changedNodes compares the properties at the end of the earlier range with those at Scope.At.
func (q *inquiry) changedNodes(earlier *inquiry, kinds map[string]topology.Kind) ([]servicemap.NodeChange, error) {
	changed := []servicemap.NodeChange{}
	if q.Page.After != nil {
		return changed, nil
	}
	earlier.At = earlier.timeRange().To.Add(-time.Millisecond)
	earlier.properties = nil
	for _, each := range []*inquiry{earlier, q} {
		if err := each.learn(endpointsOf(kinds)); err != nil {
			return nil, err
		}
	}
	q.inherit(earlier)
	for _, id := range slices.Sorted(maps.Keys(kinds)) {
		if changes := propertyChanges(earlier.properties[id], q.properties[id]); len(changes) > 0 && !q.unreached[id] {
			changed = append(changed, servicemap.NodeChange{ID: id, Time: q.At.UTC(), Changes: changes})
		}
	}
	return changed, nil
}
