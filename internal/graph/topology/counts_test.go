package topology

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// It finds the counters by reflection, so that one which is added to Counts and not to an operation fails here.
func TestEveryCounterIsInEveryOperation(t *testing.T) {
	fields := reflect.VisibleFields(reflect.TypeFor[Counts]())
	require.Len(t, fields, Counters)
	for place, field := range fields {
		t.Run(field.Name, func(t *testing.T) {
			only := func(n uint64) (counts Counts) {
				reflect.ValueOf(&counts).Elem().Field(place).SetUint(n)
				return counts
			}
			var record flow.Record
			reflect.ValueOf(&record).Elem().FieldByName(field.Name).SetUint(7)
			require.Equal(t, only(7), CountsOf(&record), "CountsOf")

			sum := only(7)
			sum.Add(only(3))
			require.Equal(t, only(10), sum, "Add")
			require.Equal(t, only(4), only(7).Less(only(3)), "Less")
			require.Zero(t, only(3).Less(only(7)), "Less")
			require.True(t, only(7).Exceeds(only(3)), "Exceeds")
			require.False(t, only(7).Exceeds(only(7)), "Exceeds")
			half := func(n uint64) uint64 { return n / 2 }
			require.Equal(t, only(4), only(8).Scale(half, half), "Scale")

			ends := Ends{only(7), only(3)}
			stored := make([]uint64, 2*CountsEach)
			stored[CountsEach+place] = 7
			stored[CountsEach+Counters+place] = 3
			require.Equal(t, stored, AppendEnds(make([]uint64, CountsEach), &ends), "AppendEnds")
			require.Equal(t, ends, EndsAt(stored, 1), "EndsAt")
		})
	}
}

func TestRefitFillsInZerosAndDropsTheUnknown(t *testing.T) {
	require.Equal(t, []int{1, 2, 0, 3, 4, 0}, Refit([]int{1, 2, 3, 4}, 2, 3))
	require.Equal(t, []int{1, 2, 4, 5}, Refit([]int{1, 2, 3, 4, 5, 6}, 2, 2))
	require.Empty(t, Refit([]int{}, 2, 3), "a block with no counts gets none")
	require.Len(t, Refit([]int{1, 2, 3}, 2, 3), 3, "damage is not hidden")
}
