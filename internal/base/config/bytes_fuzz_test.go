package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzBytes(f *testing.F) {
	for _, seed := range []string{"512MiB", "1.5 gb", "1,5GB", "16EiB", "0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size, shown Bytes
		if size.Set(text) != nil {
			return
		}
		require.GreaterOrEqual(t, 4*size, size, "a multiple must not overflow")
		if shown.Set(size.String()) == nil {
			require.InDelta(t, float64(size), float64(shown), float64(size)/10)
		}
	})
}
