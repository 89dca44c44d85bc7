package calls_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

var webToCart = calls.Key{Caller: calls.Node(topology.Service, "web"), Callee: calls.Node(topology.Service, "cart")}

// tableOf counts calls as a layer does. Each stands for four, and the failed ones go to an endpoint of their own.
func tableOf(list ...timedCall) calls.Table {
	table := calls.Table{}
	for _, call := range list {
		stats := table.At(webToCart)
		stats.AddPulse(pulseOf(call))
		stats.AddEndpointPulse([]string{"/good", "/bad"}[call.errors], pulseOf(call).Counts())
		stats.Latency.Add(call.took)
		stats.Weigh(4)
	}
	return table
}

func narrowed(t require.TestingT, table calls.Table, slots calls.Slots) calls.Table {
	block, err := calls.Narrow(table.Block(), slots)
	require.NoError(t, err)
	part := calls.Table{}
	require.NoError(t, part.AddBlock(block, false))
	return part
}

func TestANarrowedRowIsThatOfItsCallsAlone(t *testing.T) {
	slot := rapid.Custom(func(t *rapid.T) calls.Slot { return calls.Slot(rapid.IntRange(30, 59).Draw(t, "slot")) })
	call := rapid.Custom(func(t *rapid.T) timedCall {
		took := time.Duration(rapid.IntRange(100, 5_000_000).Draw(t, "micros")) * time.Microsecond
		return timedCall{slot.Draw(t, "at"), took, rapid.Uint64Range(0, 1).Draw(t, "errors")}
	})
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOf(call).Draw(t, "calls")
		slots := calls.Slots{From: slot.Draw(t, "from"), To: slot.Draw(t, "to") + 1}
		got := narrowed(t, tableOf(all...), slots)[webToCart]
		want := tableOf(slices.DeleteFunc(all, func(c timedCall) bool { return !slots.Contains(c.slot) })...)[webToCart]
		if want == nil {
			require.Nil(t, got)
			return
		}
		for _, q := range []float64{0.5, 0.99} {
			assert.InEpsilon(t, want.Latency.Quantile(q), got.Latency.Quantile(q), 0.4, "they share a slot's bin")
		}
		got.Latency = want.Latency
		assert.Equal(t, want, got)
	})
}

func TestANarrowedLatencyIsAsFineAsTheWindows(t *testing.T) {
	fast := timedCall{slot: 30, took: 20 * time.Millisecond}
	slow := timedCall{slot: 40, took: 750 * time.Millisecond}
	got := narrowed(t, tableOf(fast, fast, fast, slow), calls.Slots{From: 35, To: 60})
	assert.Equal(t, tableOf(slow)[webToCart].Latency, got[webToCart].Latency)
}

func TestNarrowingKeepsTheDoubtsThatMayHold(t *testing.T) {
	doubt := webToCart
	doubt.Side = calls.InDoubt
	gap := doubt
	gap.GapFrom = 7
	table := tableOf(timedCall{slot: 340})
	table.At(gap).AddPulse(pulseOf(timedCall{slot: 340}))
	assert.Equal(t, []calls.Key{doubt}, narrowed(t, table, calls.Slots{From: 0, To: 335}).Keys(), "the gap is open")
	assert.Equal(t, []calls.Key{webToCart, gap}, narrowed(t, table, calls.Slots{From: 0, To: 345}).Keys())
	assert.Empty(t, narrowed(t, table, calls.Slots{From: 345, To: 360}))

	table = tableOf(timedCall{slot: 340})
	table.At(doubt).Requests = 3
	assert.EqualValues(t, 3, narrowed(t, table, calls.Slots{From: 335, To: 345}).Read()[0].Uncertain)
	assert.Empty(t, narrowed(t, table, calls.Slots{From: 345, To: 360}))
}
