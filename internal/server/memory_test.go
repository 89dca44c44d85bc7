package server

import (
	"testing"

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
	assert.EqualValues(t, 600, shares.cacheLimit(200))
	assert.EqualValues(t, 300, shares.cacheLimit(500))
	assert.EqualValues(t, 150, shares.cacheLimit(5000))
}
