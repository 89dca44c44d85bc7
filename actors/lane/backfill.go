package lane

import (
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	// liveWindows is how far back a window is live. Flow logs arrive up to a quarter of an hour late.
	liveWindows = 3
	// Older windows are derived again after restPerCost times as long as they last took, and at most longestPause.
	restPerCost  = 16
	longestPause = 15 * time.Second
	longestLull  = time.Second
	// costPerMerge is about how much longer windows take to derive than their first segments take to merge.
	costPerMerge = 4
)

// backfill paces the work on old windows while more keeps arriving for them. A shuffled upload touches all its windows
// with each request, and deriving them all after each would cost more than reading it.
type backfill struct {
	cost           time.Duration
	ended, arrived time.Time
}

// merged notes a round that took in more work. The first of a backfill begins a rest, since the other sources' shares of the
// same windows are mostly on their way.
func (b *backfill) merged(began, ended time.Time) {
	if began.Sub(b.arrived) > longestPause {
		b.cost = costPerMerge * ended.Sub(began)
		b.ended = ended
	}
	b.arrived = ended
}

// earliest returns the first window that a round should work on.
func (b *backfill) earliest(now, clock time.Time) topology.Window {
	rested := now.Sub(b.ended) >= min(restPerCost*b.cost, longestPause)
	if rested || now.Sub(b.arrived) >= min(b.cost, longestLull) {
		return 0
	}
	return max(topology.WindowAt(clock.Unix()), liveWindows) - liveWindows
}

// derived notes a round that left out no window for its age.
func (b *backfill) derived(began, ended time.Time) {
	b.cost = ended.Sub(began)
	b.ended = ended
}
