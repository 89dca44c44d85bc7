package topology

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestASpreadGivesBackWhatWasAddedToSomeSlots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wanted := SlotSet(rapid.Uint32().Draw(t, "wanted"))
		var sums SpreadSums
		var joined Spread
		var want Ends
		var used SlotSet
		for _, slot := range rapid.SliceOf(rapid.IntRange(0, SlotsPerWindow-1)).Draw(t, "slots") {
			ends := EndsAt(rapid.SliceOfN(rapid.Uint64Max(1<<40), CountsEach, CountsEach).Draw(t, "counts"), 0)
			sums.Add(slot, ends)
			joined = joined.With(slot, ends)
			used |= 1 << slot
			if wanted.Has(slot) {
				want.Add(ends)
			}
		}
		for _, spread := range []Spread{sums.Spread(), joined} {
			got, found := spread.Within(wanted)
			require.Equal(t, want, got)
			require.Equal(t, used&wanted != 0, found)
			require.Equal(t, used, spread.Uncounted().Slots())
			got, _ = spread.AtEnd(AtCallee).Within(wanted)
			require.Equal(t, Ends{AtCallee: want[AtCallee]}, got)
		}
	})
}

func FuzzSpread(f *testing.F) {
	f.Add([]byte(Spread{}.With(6, Ends{{Bytes: 300, Packets: 2}})))
	f.Add([]byte{0xff, 0x80})
	f.Fuzz(func(t *testing.T, stored []byte) {
		require.Less(t, Spread(stored).Slots(), SlotSet(1<<SlotsPerWindow))
	})
}
