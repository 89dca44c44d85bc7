package rounds_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/sinks/memory"
)

func TestAJoinedEdgeKeepsTheCalleesOnlyZone(t *testing.T) {
	m := start(t, memory.New(), []byte(rhythmicInventory), 1, 0)
	zoneOf := func(callee string) string {
		scope := query.Scope{Span: topology.Range{To: topology.LastWindow}, At: time.Now(), View: topology.Resolved}
		x, err := query.New(m.Env).Explain(t.Context(), scope, "a", callee)
		require.NoError(t, err)
		require.Len(t, x.Links, 1)
		return x.Links[0].TargetZone
	}
	var first, later rhythmic
	first.call(0, 1, 1, 11, 21)
	first.call(3, 4, 1, 11, 22)
	m.settle(header + first.String())
	assert.Equal(t, []string{"east", "east"}, []string{zoneOf("x"), zoneOf("y")})
	later.call(9, 10, 1, 11, 23)
	m.settle(header + later.String())
	assert.Equal(t, []string{"east", ""}, []string{zoneOf("x"), zoneOf("y")})
}
