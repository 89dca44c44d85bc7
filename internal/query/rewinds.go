package query

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	// storeFeed stands in a gap for the feed, where it was the store that lost records.
	storeFeed = "store"
	// usualDelay is how much older than its acknowledgement a live record may be. Flow logs come minutes late.
	usualDelay = 15 * time.Minute
)

// withRewinds adds, to sorted gaps, the windows whose records the store may have lost by going back in time.
func (q *inquiry) withRewinds(gaps []servicemap.Gap) []servicemap.Gap {
	var lost rollup.Runs
	for _, rewind := range q.env.Rewinds.All() {
		first := topology.WindowAt(rewind.From.Add(-usualDelay).Unix())
		last := topology.WindowAt(rewind.To.Unix())
		lost = lost.Union(rollup.Runs{{From: first, To: last + 1}})
	}
	for _, run := range lost.Within(q.Span) {
		gap := servicemap.Gap{From: run.From.Start(), To: run.To.Start(), Reason: servicemap.RecordsLost, Feed: storeFeed}
		gaps = append(gaps, gap)
	}
	slices.SortStableFunc(gaps, func(a, b servicemap.Gap) int { return a.From.Compare(b.From) })
	return gaps
}
