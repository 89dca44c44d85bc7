package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapLimitGivesWayOnlyToWhatIsInUse(t *testing.T) {
	assert.EqualValues(t, 1000, heapLimit(1000, 0))
	assert.EqualValues(t, 1000, heapLimit(1000, 800))
	assert.EqualValues(t, 2500, heapLimit(1000, 2000))
}
