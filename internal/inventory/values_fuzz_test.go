package inventory

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzValues(f *testing.F) {
	for _, seed := range []string{
		"Sat, 31st Jan 2026 2:05 pm +01:00", "31.1.2026 14:05:00,5 UTC", "20260131", "1767261600000", "::ffff:10.0.0.0/120", "10.0.0.7",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// RFC 3339 has no year before 0 or after 9999, which an offset can lead to.
		if seconds, err := parseTime(text); err == nil && len(formatTime(seconds)) == len("2026-01-31T10:00:00Z") {
			again, err := parseTime(formatTime(seconds))
			require.NoError(t, err)
			require.Equal(t, seconds, again)
		}
		if prefix, err := parsePrefix(text); err == nil {
			require.True(t, prefix.IsValid() && prefix == prefix.Masked() && !prefix.Addr().Is4In6(), prefix)
		}
	})
}
