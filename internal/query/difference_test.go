package query

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestAFewTracesProveNoChange(t *testing.T) {
	traced := func(n uint64) *servicemap.Edge { return &servicemap.Edge{Trace: &servicemap.Calls{Requests: n}} }
	by := comparison{scale: scales{5, 5, 5}, factor: 2}
	require.Empty(t, by.differ(traced(46), traced(4)).changes)
	require.Equal(t, []string{"requests"}, by.differ(traced(460), traced(40)).changes)
	require.Empty(t, by.differ(traced(460), &servicemap.Edge{Network: &servicemap.Traffic{Bytes: 1}}).changes, "layers are not compared with each other")
	sampled := traced(2)
	sampled.Trace.EstimatedRequests = new(uint64(128))
	require.Empty(t, by.differ(sampled, traced(400)).changes, "the earlier range holds few traces of its many calls")
}
