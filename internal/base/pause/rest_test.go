package pause_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/base/pause"
)

func TestARestDoublesUpToItsLimit(t *testing.T) {
	var rest pause.Rest
	var seconds []int64
	for range 5 {
		rest.Failed(time.Unix(0, 0), time.Second, 5*time.Second)
		seconds = append(seconds, rest.Until.Unix())
	}
	assert.Equal(t, []int64{1, 2, 4, 5, 5}, seconds)
}
