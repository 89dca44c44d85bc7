package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapLimitGivesWayOnlyToWhatIsInUse(t *testing.T) {
	assert.EqualValues(t, 1000, heapLimit(1000, 0))
	assert.EqualValues(t, 1000, heapLimit(1000, 899))
	assert.EqualValues(t, 3000, heapLimit(1000, 2000))
}
