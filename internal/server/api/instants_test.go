package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var base = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestSpellingsOfAnInstant(t *testing.T) {
	for text, after := range map[string]time.Duration{
		"": 0, "NOW": 0, "2030-01-01": 0, "1893456060": time.Minute, " 1h30m": 90 * time.Minute, "+2D": 48 * time.Hour,
		"now-1w1h": -169 * time.Hour, "2030-01-01 02:00+01:00": time.Hour,
	} {
		at, err := parseInstant("at", text, base)
		require.NoError(t, err, text)
		assert.Equal(t, after, at.Sub(base), text)
	}
	for _, text := range []string{"2030-01-01T02:00:00", "1893456060000", "-5", "1mo", "-", "soon"} {
		_, err := parseInstant("at", text, base)
		assert.Error(t, err, text)
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("-1w2d3.5h")
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := parseInstant("at", text, base); err == nil {
			require.Equal(t, at, time.UnixMilli(at.UnixMilli()).UTC())
		}
	})
}
