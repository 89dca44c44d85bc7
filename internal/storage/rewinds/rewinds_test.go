package rewinds_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/storage/rewinds"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

func between(from, to int64) sinks.Rewind {
	return sinks.Rewind{From: time.Unix(from, 0).UTC(), To: time.Unix(to, 0).UTC()}
}

func TestMembersShareTheirRewindsAndPutBackLostOnes(t *testing.T) {
	var first, second, later rewinds.Log
	first.Add(between(10, 30))
	first.Add(between(50, 60))
	second.Add(between(20, 40))
	second.Add(between(21, 22))
	store := memory.New()
	require.NoError(t, first.Sync(t.Context(), store))
	require.NoError(t, second.Sync(t.Context(), store))

	rewound := memory.New()
	require.NoError(t, second.Sync(t.Context(), rewound))
	require.NoError(t, later.Sync(t.Context(), rewound))
	require.Equal(t, 4, later.Count())
	require.Equal(t, []sinks.Rewind{between(10, 40), between(50, 60)}, later.All())
}
