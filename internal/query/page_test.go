package query

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSortByKeyAgreesWithAPlainSort(t *testing.T) {
	key := rapid.Custom(func(t *rapid.T) Key {
		return Key{Rank: rapid.Uint64Max(3).Draw(t, "rank"), First: rapid.StringN(0, 2, 8).Draw(t, "first")}
	})
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOf(key).Draw(t, "keys")
		want := slices.Clone(keys)
		slices.SortFunc(want, Key.compare)
		sortByKey(keys, func(k *Key) Key { return *k })
		require.Equal(t, want, keys)
	})
}
