package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapLimitGivesWayOnlyToWhatIsInUse(t *testing.T) {
	shares := memoryShares{heap: 1000}
	assert.EqualValues(t, 1000, shares.heapLimit(0))
	assert.EqualValues(t, 1000, shares.heapLimit(830))
	assert.EqualValues(t, 2400, shares.heapLimit(2000))
}

func TestTheCachesGiveWayToWorkInProgress(t *testing.T) {
	shares := memoryShares{heap: 1000, caches: 600}
	assert.EqualValues(t, 600, shares.cacheLimit(200, 200))
	assert.EqualValues(t, 300, shares.cacheLimit(500, 500))
	assert.EqualValues(t, 150, shares.cacheLimit(5000, 5000))
}

func TestBriefWorkFirstTakesTheCollectorsRoom(t *testing.T) {
	shares := memoryShares{heap: 1000, caches: 600}
	var others recentUse
	limitAt := func(second, latest int64) int64 {
		return shares.cacheLimit(others.lasting(time.Unix(second, 0), latest), latest)
	}
	assert.EqualValues(t, 600, limitAt(0, 200))
	assert.EqualValues(t, 600, limitAt(1, 400))
	assert.EqualValues(t, 500, limitAt(2, 500))
	assert.EqualValues(t, 400, limitAt(11, 400), "it has lasted")
}
