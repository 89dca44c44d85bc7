package saturate

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCountsStopAtTheGreatest(t *testing.T) {
	const most = uint64(math.MaxUint64)
	assert.Equal(t, []uint64{5, most, most, most}, []uint64{Add(2, 3), Add(most-1, 1), Add(most, 1), Add(most, most)})
	assert.Equal(t, []uint64{0, 0, 3, 1 << 63, most, most},
		[]uint64{Round(-1), Round(math.NaN()), Round(2.5), Round(1 << 63), Round(1 << 64), Round(math.Inf(1))})
}
