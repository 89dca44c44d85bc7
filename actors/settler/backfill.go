package settler

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

const (
	// liveWindows is how far back a window is live. Flow logs arrive up to a quarter of an hour late.
	liveWindows = 3
	// Older windows are derived again after restPerCost times as long as they last took, and at most longestRest.
	restPerCost = 16
	longestRest = 15 * time.Second
	longestLull = time.Second
)

// backfill paces the work on old windows while more keeps arriving for them. A shuffled upload touches all its windows
// with each request, and deriving them all after each would cost more than reading it.
type backfill struct {
	cost           time.Duration
	ended, arrived time.Time
	// seen is how many segments were left pending by the last round.
	seen int
}

// earliest returns the first window that a round should work on, given the segments that are pending.
func (b *backfill) earliest(pending int, now, clock time.Time) uint32 {
	if pending > b.seen {
		b.arrived = now
	}
	if now.Sub(b.ended) >= min(restPerCost*b.cost, longestRest) || now.Sub(b.arrived) >= min(b.cost, longestLull) {
		return 0
	}
	return uint32(max(topology.WindowAt(clock.Unix()), liveWindows) - liveWindows)
}

// reaching keeps the segments that have a part in this window or a later one.
func reaching(segments []*messages.Segment, window uint32) []*messages.Segment {
	return slices.DeleteFunc(segments, func(s *messages.Segment) bool { return !anyFrom(s.Parts, window) })
}

func anyFrom(shards []*messages.WindowShard, window uint32) bool {
	return slices.ContainsFunc(shards, func(at *messages.WindowShard) bool { return at.Window >= window })
}
