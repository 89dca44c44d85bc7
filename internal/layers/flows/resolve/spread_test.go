package resolve

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

func TestCountsThatAreDividedByTimeAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := topology.EndsAt(rapid.SliceOfN(rapid.Uint64Max(1<<46), topology.CountsEach, topology.CountsEach).Draw(t, "counts"), 0)
		var weights profile
		var busy topology.SlotSet
		for slot, weight := range rapid.MapOfN(rapid.IntRange(0, len(weights)-1), rapid.Float64Range(1e-9, 1e9), 1, 10).Draw(t, "weights") {
			weights[slot] = weight
			busy |= 1 << slot
		}
		spread := weights.divide(whole)
		sum, _ := spread.Within(busy)
		require.Equal(t, whole, sum)
		require.Equal(t, busy, spread.Slots())
	})
}
