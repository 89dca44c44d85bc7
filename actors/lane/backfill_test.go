package settler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

func TestOldWindowsWaitOnlyWhileCostlyWorkKeepsArriving(t *testing.T) {
	start := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	live := uint32(topology.WindowAt(start.Add(-15 * time.Minute).Unix()))
	look := func(b *backfill, pending int, after time.Duration) uint32 {
		defer func() { b.seen = pending }()
		return b.earliest(pending, start.Add(after), start)
	}

	costly := &backfill{cost: 500 * time.Millisecond, ended: start}
	assert.Equal(t, live, look(costly, 1, time.Second), "just arrived")
	assert.Equal(t, live, look(costly, 1, 1200*time.Millisecond), "too short a lull")
	assert.Zero(t, look(costly, 1, 1500*time.Millisecond), "a lull")
	assert.Zero(t, look(costly, 2, 8*time.Second), "rested")

	assert.Zero(t, look(&backfill{cost: 5 * time.Millisecond, ended: start}, 1, 200*time.Millisecond), "cheap")
}
