package watch

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzThresholds(f *testing.F) {
	for _, seed := range []string{"2%", "0.02", "nan", "1e400%", "250ms", "1.500ms", "1m30s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := parseRate(text); err == nil {
			require.True(t, rate >= 0 && rate <= 1, rate)
		}
		if limit, err := parseLatency(text); err == nil {
			require.Positive(t, limit)
		}
	})
}
