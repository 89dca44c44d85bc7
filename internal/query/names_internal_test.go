package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

func TestNodesAreListedAgainOnceTheManifestHasTheirPeriod(t *testing.T) {
	const period = topology.Period(80_000)
	q := &inquiry{}
	q.layers[calls.Trace].manifest = &rollup.Manifest{NodesVersion: 7}
	before := q.nodesKey(calls.Trace, period.Range())
	q.layers[calls.Trace].manifest.Touch(period, period.Range().From.Start(), time.Minute)
	assert.NotEqual(t, before, q.nodesKey(calls.Trace, period.Range()))
}
