package query

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseRules(f *testing.F) {
	for _, seed := range []string{"added", "error-rate=5%, p99-rise=1.5s", "p50-rise=1e400%", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := ParseRules([]string{text})
		require.NotEqual(t, err == nil, len(rules) == 0)
		for _, rule := range rules {
			require.True(t, rule.limit >= 0 && !math.IsInf(rule.limit, 0), "a limit that nothing passes would pass everything")
		}
	})
}
