package typedtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/base/typedtime"
)

func TestOnlyAnOffsetFollowsTheBase(t *testing.T) {
	base := time.Unix(1893456000, 0)
	for text, want := range map[string]bool{"now": true, "-1w": true, "+2h": true, "90m": true, "0": false, "2030-01-01": false} {
		at, relative, err := typedtime.Parse(text, base)
		require.NoError(t, err, text)
		later, _, _ := typedtime.Parse(text, base.Add(time.Hour))
		assert.Equal(t, []bool{want, want}, []bool{relative, later.After(at)}, text)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for text, want := range map[string]error{
		"1893456060000": typedtime.ErrMilliseconds, "": typedtime.ErrNotATime, "+": typedtime.ErrNotATime, "+9999w99999d": typedtime.ErrNotATime,
	} {
		_, _, err := typedtime.Parse(text, time.Time{})
		assert.ErrorIs(t, err, want, text)
	}
}
