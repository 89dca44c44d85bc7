package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestCallersAreListedWithTheirOwnOwners(t *testing.T) {
	var table strings.Builder
	require.NoError(t, render.Callers(&table, &servicemap.Map{
		Nodes: []servicemap.Node{
			{ID: "pay", Kind: "service", Properties: map[string]servicemap.Values{"owner": {"money"}}},
			{ID: "web", Kind: "service", Properties: map[string]servicemap.Values{"owner": {"shop"}}},
		},
		Edges: []servicemap.Edge{{Source: "web", Target: "pay", Ports: []int{80}}},
	}))
	assert.Equal(t, "CALLER  CALLEE  PORTS  CALLER OWNER\nweb     pay     80     shop\n", table.String())
}
