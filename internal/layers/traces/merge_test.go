package traces_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
)

// anySpans draws tangles rather than tidy trees: missing parents, rings, links, and times up to hours apart.
func anySpans(t *rapid.T) (spans []span) {
	small := rapid.Uint64Range(1, 8)
	for trace := range uint64(3) {
		for id := range small.Draw(t, "spans") {
			s := span{
				Trace: trace + 1, ID: id + 1, Parent: small.Draw(t, "parent") - 1, Service: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "service"),
				Kind: traces.Kind(rapid.IntRange(0, 5).Draw(t, "kind")), Failed: rapid.Bool().Draw(t, "failed"), Name: fmt.Sprint(id % 2),
				At: time.Duration(rapid.IntRange(0, 12).Draw(t, "at")) * 11 * time.Minute, Duration: time.Duration(small.Draw(t, "ms")) * time.Millisecond,
				State:      rapid.SampledFrom([]string{"", "ot=th:8"}).Draw(t, "state"),
				Attributes: rapid.SampledFrom([][]string{nil, {"peer.service", "p"}, {topic, "t"}}).Draw(t, "attributes"),
			}
			if small.Draw(t, "linked") == 8 {
				s.Links = []uint64{small.Draw(t, "trace")%3 + 1, small.Draw(t, "link")}
			}
			spans = append(spans, s)
		}
	}
	return spans
}

func (s *shard) byWindow() map[string]string {
	described := map[string]string{}
	for w, totals := range s.windows {
		block := totals.Calls.Block()
		for _, call := range block.List {
			call.Examples = nil
			call.FailedExamples = nil // they are never retracted
		}
		described[fmt.Sprint(w)] = fmt.Sprint(totals.Spans, totals.Unpaired, block)
	}
	return described
}

func TestOrderRepeatsAndBatchingChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans := anySpans(t)
		sent := rapid.Permutation(append(rapid.SliceOfN(rapid.SampledFrom(spans), 0, 10).Draw(t, "repeats"), spans...)).Draw(t, "order")
		batched := newShard(t)
		for batch := range slices.Chunk(sent, rapid.IntRange(1, 6).Draw(t, "batch")) {
			batched.add(batch...)
		}
		require.Equal(t, newShard(t).add(spans...).byWindow(), batched.byWindow())
		require.Equal(t, uint64(len(spans)), batched.totals().Spans)
	})
}

func TestTheEdgesAreTheSameWithoutTheRequests(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans := anySpans(t)
		whole := newShard(t).add(spans...)
		for _, totals := range whole.windows {
			maps.DeleteFunc(totals.Calls, func(key calls.Key, _ *calls.Stats) bool { return key.Side == calls.Served })
		}
		lean := newShard(t)
		lean.onlyEdges = true
		require.Equal(t, whole.byWindow(), lean.add(spans...).byWindow())
	})
}

func TestManyTracesOverManyBlocks(t *testing.T) {
	fleet := tracetest.NewFleet(1, 20)
	rounds := make([][]span, 5)
	for trace := range 3 * traces.BlockSpans / 2 {
		for i, s := range fleet.Trace(time.Duration(trace) * time.Second / 4) {
			rounds[(trace+i)%len(rounds)] = append(rounds[(trace+i)%len(rounds)], s)
		}
	}
	s := newShard(t)
	for _, spans := range rounds {
		s.add(spans...)
	}
	stored := len(s.blocks)
	got := map[string]uint64{}
	for _, edge := range s.add(rounds[2]...).totals().Calls.Read() {
		got[edge.Source+">"+written(edge.Target)] = edge.Requests
	}
	require.Equal(t, fleet.Truth, got)
	require.Len(t, s.blocks, stored, "a repeat stores nothing")
}

func FuzzBlock(f *testing.F) {
	f.Add(newShard(f).add(of("a", traces.Client, 1, 0, "peer.service", "b"), of("b", traces.Server, 2, 1)).blocks[0])
	f.Fuzz(func(t *testing.T, block []byte) {
		var set, again traces.Set
		if set.Decode(block, nil) == nil {
			require.NoError(t, again.Decode(new(traces.Encoder).Encode(&set.Shapes, set.Spans), nil))
			require.Len(t, again.Spans, len(set.Spans))
		}
	})
}
