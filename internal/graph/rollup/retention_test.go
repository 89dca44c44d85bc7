package rollup_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
)

func agesOf(r rollup.Retention, layer calls.Layer) string {
	var ages []string
	for _, rule := range r.Rules() {
		if rule.Layer == layer.String() {
			ages = append(ages, rule.Age.String())
		}
	}
	return strings.Join(ages, " ")
}

func TestRetentionSettings(t *testing.T) {
	for _, c := range []struct{ settings, network, trace string }{
		{"", "14d 92d 397d 397d 397d", "14d 92d 397d 397d 397d 7d"},
		{"2y", "14d 92d 732d 732d 732d", "14d 92d 732d 732d 732d 7d"},
		{"30 Days", "14d 30d 30d 30d 30d", "14d 30d 30d 30d 30d 7d"},
		{"36h", "36h 36h 36h 36h 36h", "36h 36h 36h 36h 36h 36h"},
		{"5M = 6mo", "183d 183d 397d 397d 397d", "183d 183d 397d 397d 397d 7d"},
		{"5m=forever", "forever forever forever forever forever", "forever forever forever forever forever 7d"},
		{"trace.5m=2d; 5m=3w, trace=13mo,1mo=5y", "21d 92d 397d 397d 1830d", "2d 92d 397d 397d 1830d 2d"},
		{"1h=1w,spans=1d", "7d 7d 397d 397d 397d", "7d 7d 397d 397d 397d 1d"},
	} {
		r, err := rollup.ParseRetention(c.settings)
		require.NoError(t, err, c.settings)
		assert.Equal(t, c.network, agesOf(r, calls.Network), c.settings)
		assert.Equal(t, c.trace, agesOf(r, calls.Trace), c.settings)
	}
}

func TestBadRetentionNamesTheCause(t *testing.T) {
	for settings, cause := range map[string]string{
		"13m":           `"13m" is not an age`,
		"0d":            "not from 1h",
		"999y":          "not from 1h",
		"flows=3d":      `"flows" is not a layer`,
		"5m=30d,1h=7d":  "network.1h (7d) cannot be kept for less time",
		"5m=30d,7d":     "network.1mo (7d) cannot",
		"spans=forever": "cannot outlive trace.5m",
	} {
		_, err := rollup.ParseRetention(settings)
		assert.ErrorContains(t, err, cause, settings)
	}
}

func TestTheDefaultTakesRecordsOfAnyThirteenMonths(t *testing.T) {
	r, err := rollup.ParseRetention()
	require.NoError(t, err)
	for now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC); now.Year() < 2030; now = now.AddDate(0, 1, 0) {
		assert.LessOrEqual(t, r.Earliest(calls.IPC, now), now.AddDate(0, -13, 0).Unix(), now)
	}
}

func FuzzRetention(f *testing.F) {
	f.Add("trace.5m=2d; 5m=3w, trace=13mo,1mo=5y")
	f.Fuzz(func(t *testing.T, settings string) {
		if r, err := rollup.ParseRetention(settings); err == nil {
			for _, ages := range r.Keep {
				assert.Positive(t, ages[0])
				assert.IsNonDecreasing(t, ages[:])
			}
		}
	})
}
