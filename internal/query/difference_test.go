package query

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestAFewTracesProveNoChange(t *testing.T) {
	traced := func(n uint64) *servicemap.Edge { return &servicemap.Edge{Trace: &servicemap.Calls{Requests: n}} }
	require.Empty(t, differ(traced(46), traced(4), scales{5, 5, 5}, 2).changes)
	require.Equal(t, []string{"requests"}, differ(traced(460), traced(40), scales{5, 5, 5}, 2).changes)
	require.Empty(t, differ(traced(460), &servicemap.Edge{Network: &servicemap.Traffic{Bytes: 1}}, scales{5, 5, 5}, 2).changes, "layers are not compared with each other")
}
