package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSpellingsOfATime(t *testing.T) {
	want := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now := want.Add(8*24*time.Hour + 90*time.Minute)
	for _, text := range []string{
		"2026-01-01T00:00:00Z", "2026-01-01t00:00:00.000z", " 2026-01-01 00:00:00Z ", "2026-01-01", "2026-01-01T00:00Z",
		"2026-01-01T02:00:00+02:00", "2026-01-01T02:00:00 02:00", "2026-01-01 02:00:00 +0200", "2025-12-31T19:00:00-05:00",
		"1767225600", "1767225600.0", "-1w1d1h30m", "-8d90m", "NOW-193.5h",
	} {
		got, _, err := parseTime("from", text, now)
		assert.NoError(t, err)
		assert.True(t, want.Equal(got), "%s gives %s", text, got)
	}
	for _, text := range []string{"-", "now-", "1h", "-5", "-1y", "2026-01-01T00:00:00", "01/02/2026", "-99999d", "--1h", "NaN"} {
		_, _, err := parseTime("from", text, now)
		assert.ErrorContains(t, err, "is not a time", text)
	}
}

func FuzzRange(f *testing.F) {
	f.Add("-1w2d3h", "now")
	f.Add("0", "2026-01-01T02:00:00 02:00")
	f.Fuzz(func(t *testing.T, from, to string) {
		if asked, err := parseRange("", from, to, time.Unix(1767225600, 0), 24*time.Hour); err == nil {
			assert.LessOrEqual(t, asked.span.From, asked.span.To)
			assert.LessOrEqual(t, int(asked.span.To-asked.span.From), 289)
		}
	})
}
