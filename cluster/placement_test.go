package cluster

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func simulatedPlacement(members int) placement {
	addresses := make([]string, members)
	for i := range addresses {
		addresses[i] = fmt.Sprintf("10.0.0.%d:7946", i+1)
	}
	return newPlacement(addresses)
}

func TestPlacementIsEvenAndAJoinMovesOnlyItsShare(t *testing.T) {
	const actors = 500_000
	for _, size := range []int{3, 8, 100} {
		before := simulatedPlacement(size)
		after := simulatedPlacement(size + 1)
		load := make([]float64, size)
		moved := 0.0
		for i := range actors {
			identity := "service-" + strconv.Itoa(i)
			owner := before.owner("entity", identity)
			load[owner] += float64(size) / actors
			if next := after.owner("entity", identity); next != owner {
				require.Equal(t, size, next, "actors move only to the joiner")
				moved += 1.0 / actors
			}
		}
		t.Logf("%d members: load %.3f to %.3f of the mean; a join moves %.2f%%",
			size, slices.Min(load), slices.Max(load), 100*moved)
		// Placing actors at random would give this standard deviation.
		chance := math.Sqrt(float64(size) / actors)
		require.InDelta(t, 1, slices.Min(load), 4*chance)
		require.InDelta(t, 1, slices.Max(load), 4*chance)
		require.InEpsilon(t, 1/float64(size+1), moved, 0.05)
	}
}

func TestNumberedActorsAreDealtInTurn(t *testing.T) {
	for size := 1; size <= 8; size++ {
		firsts := map[int]bool{}
		for window := range 100 {
			p := simulatedPlacement(size)
			load := make([]int, size)
			for shard := range 6 {
				load[p.owner("window", fmt.Sprintf("network/%d/%d", window, shard))]++
			}
			require.LessOrEqual(t, slices.Max(load)-slices.Min(load), 1, "%d members: %v", size, load)
			firsts[p.owner("window", fmt.Sprintf("network/%d/0", window))] = true
		}
		require.Len(t, firsts, size, "the deal starts anywhere")
	}
}
