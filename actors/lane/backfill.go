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
)

// backfill paces the work on old windows while more keeps arriving for them. A shuffled upload touches all its windows
// with each request, and deriving them all after each would cost more than reading it.
type backfill struct {
	cost           time.Duration
	ended, arrived time.Time
}

// earliest returns the first window that a round should work on.
func (b *backfill) earliest(arrived bool, now, clock time.Time) topology.Window {
	if arrived {
		b.arrived = now
	}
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
