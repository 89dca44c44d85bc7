package calls

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// sumOf merges a call in each window, in groups that pass through their stored form.
func sumOf(groups [][]uint32) *Stats {
	total := &Stats{}
	for _, windows := range groups {
		group := &Stats{}
		for _, n := range windows {
			w := topology.Window(n)
			group.Merge(&Stats{Counts: Counts{Requests: 1}, Active: Active{Range: topology.Range{From: w, To: w + 1}}})
		}
		total.AddCall(Encode(Key{}, group), true)
	}
	return total
}

func TestActiveWindowsMergeInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.SliceOf(rapid.SliceOf(rapid.Uint32Range(10, 40))).Draw(t, "windows")
		var got []uint32
		for _, run := range sumOf(groups).Active.Runs() {
			require.NotContains(t, got, uint32(run.From-1), "runs that touch")
			for w := range run.Windows() {
				got = append(got, uint32(w))
			}
		}
		want := slices.Concat(groups...)
		slices.Sort(want)
		require.True(t, slices.Equal(slices.Compact(want), got))
	})
}

func TestOnlyCallsFarFromTheOtherObserversAreMissed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		windows := rapid.SliceOfN(rapid.Uint32Range(10, 60), 1, 20)
		ours := windows.Draw(t, "ours")
		theirs := windows.Draw(t, "theirs")
		far := func(w uint32) bool {
			return !slices.ContainsFunc(theirs, func(other uint32) bool { return other+1 >= w && other <= w+1 })
		}
		missed := sumOf([][]uint32{ours}).activity().missedBy(sumOf([][]uint32{theirs}).activity())
		require.Equal(t, slices.ContainsFunc(ours, far), missed > 0)
	})
}
