package lane

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

func TestOldWindowsWaitOnlyWhileCostlyWorkKeepsArriving(t *testing.T) {
	start := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	live := topology.WindowAt(start.Add(-15 * time.Minute).Unix())
	look := func(b *backfill, arrived bool, after time.Duration) topology.Window {
		if arrived {
			b.merged(start.Add(after), start.Add(after))
		}
		return b.earliest(start.Add(after), start)
	}

	costly := &backfill{cost: 500 * time.Millisecond, ended: start, arrived: start}
	assert.Equal(t, live, look(costly, true, time.Second), "just arrived")
	assert.Equal(t, live, look(costly, false, 1200*time.Millisecond), "too short a lull")
	assert.Zero(t, look(costly, false, 1500*time.Millisecond), "a lull")
	assert.Zero(t, look(costly, true, 8*time.Second), "rested")

	assert.Zero(t, look(&backfill{cost: 5 * time.Millisecond, ended: start, arrived: start}, true, 200*time.Millisecond), "cheap")

	first := &backfill{}
	first.merged(start.Add(-100*time.Millisecond), start)
	assert.Equal(t, live, look(first, false, 300*time.Millisecond), "the first of a backfill")
	assert.Zero(t, look(first, false, 400*time.Millisecond), "nothing followed it")
}
