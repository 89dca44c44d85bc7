package rounds_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/sinks/memory"
)

func TestTheWholeMapAsksNoAddressThatWasOnlyCalled(t *testing.T) {
	m := start(t, memory.New(), nil, 1, 0)
	const targets = 50
	for i := range targets {
		m.settleWith(call(t, fmt.Sprintf("a 0s 10.0.0.1:40000 10.0.1.%d:443 1000 -", i))...)
	}
	require.Len(t, m.graph(topology.Resolved).Edges, targets)
	assert.True(t, m.Env.Member.Active(entity.Name, "10.0.0.1"))
	assert.False(t, m.Env.Member.Active(entity.Name, "10.0.1.7"))

	m.settleWith(call(t, "a 0s 10.0.1.7:40000 10.0.2.1:443 1000 -")...)
	assert.Len(t, m.graph(topology.Resolved).Edges, targets+1, "it has begun to call in the same window")
}
