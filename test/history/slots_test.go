package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

func TestSlotsOutlastCompaction(t *testing.T) {
	t.Parallel()
	clock := clockAt(tracetest.Epoch().Add(time.Hour))
	store := sinktest.Wrap(memory.New())
	m := start(t, []byte("address,service\n"), pipeline.Config{Store: store, Now: clock.now, History: rollup.DefaultPolicy()})
	var minutes []int
	for minute := range 20 {
		minutes = append(minutes, minute)
		m.send(tracedCalls("shop", time.Duration(minute)*time.Minute, uint64(1+2*minute), 2))
	}
	m.send(counterOf("a", minutes...))
	check := func() {
		for _, asked := range [][2]int{{1, 3}, {4, 6}, {2, 10}, {5, 13}, {3, 18}, {2, 17}} {
			from := tracetest.Epoch().Add(time.Duration(asked[0]) * time.Minute)
			to := tracetest.Epoch().Add(time.Duration(asked[1]) * time.Minute)
			scope := m.scope(topology.RangeOf(from, to), topology.Resolved)
			scope.Slots = calls.SlotsOf(from, to)
			answer, err := m.engine.Map(t.Context(), scope)
			require.NoError(t, err)
			assert.Equal(t, to.Sub(from), answer.To.Sub(answer.From))
			n := asked[1] - asked[0]
			want := map[string]string{"ipc web>cart": fmt.Sprint(10*n, "±0"), "trace shop>shop-db": fmt.Sprint(2*n, "±0")}
			assert.Equal(t, want, figures(answer), asked)
		}
	}
	require.NoError(t, m.Settle(t.Context()))
	check()
	for range 4 {
		clock.advance(6 * time.Hour)
		require.NoError(t, m.Tidy(t.Context()))
	}
	require.Zero(t, (&trial{t: t, store: store}).held(layout.Uncompacted))
	check()
}

func TestWindowsOfFormat1StayWhole(t *testing.T) {
	t.Parallel()
	s := serveSample(t, unzip(t, "testdata/format-1.zip"), clockAt(sampleNow.Add(10*time.Minute)).now)
	s.post("/v1/ingest", "new", fmt.Appendf(nil, "istio_requests_total{reporter=\"source\",source_workload_namespace=\"a\","+
		"source_app=\"b\",destination_service=\"c\"} 1 %d\n", sampleNow.Add(6*time.Minute).UnixMilli()))
	old := sampleTimes()[3]
	to := sampleNow.Add(7 * time.Minute)
	var answer servicemap.Map
	s.get(fmt.Sprintf("/v1/graph?layers=ipc,trace&from=%d&to=%d", old.Unix()+30, to.Unix()), &answer)
	assert.Equal(t, topology.WindowAt(old.Unix()).Start(), answer.From)
	assert.Equal(t, to.UTC(), answer.To)
	assert.NotEmpty(t, answer.Edges)
}
