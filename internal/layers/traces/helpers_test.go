package traces_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/decode"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
)

type span = tracetest.Span

// shard does with maps what the actor does with the store.
type shard struct {
	t       require.TestingT
	blocks  map[uint32][]byte
	indexes map[traces.Bucket]*traces.Index
	windows map[topology.Window]*traces.Totals
	next    uint32

	onlyEdges bool
}

func newShard(t require.TestingT) *shard {
	return &shard{t: t, blocks: map[uint32][]byte{}, indexes: map[traces.Bucket]*traces.Index{}, windows: map[topology.Window]*traces.Totals{}}
}

func (s *shard) add(spans ...span) *shard { return s.read(false, tracetest.Request(spans...)) }

func (s *shard) addJSON(text string) *shard { return s.read(true, []byte(text)) }

func (s *shard) read(json bool, body []byte) *shard {
	decoder := decode.Decoder{Skip: func(skip flow.Skip) { require.Fail(s.t, skip.Detail) }}
	require.NoError(s.t, decoder.Message("test", json, body))
	merge, err := traces.NewMerge([][]byte{new(traces.Encoder).Encode(&decoder.Shapes, decoder.Spans)})
	require.NoError(s.t, err)
	merge.OnlyEdges = s.onlyEdges
	found := map[uint32]bool{}
	for _, bucket := range merge.Buckets() {
		if s.indexes[bucket] == nil {
			s.indexes[bucket] = &traces.Index{}
		}
		for _, keys := range *s.indexes[bucket] {
			merge.Find(keys, found)
		}
	}
	for number := range found {
		require.NoError(s.t, merge.Recall(s.blocks[number]))
	}
	s.keep(merge.Finish(s.next))
	return s
}

func (s *shard) keep(merged *traces.Merged) {
	s.next = merged.NextBlock
	for bucket, run := range merged.Runs {
		s.indexes[bucket].Add(traces.DecodeKeys(run.Keys.Encode()))
		for number, block := range run.Blocks {
			s.blocks[number] = block
		}
	}
	for w, change := range merged.Changes {
		if s.windows[w] == nil {
			s.windows[w] = &traces.Totals{Calls: calls.Table{}}
		}
		s.windows[w].Apply(change)
	}
}

func (s *shard) totals() traces.Totals {
	all := traces.Totals{Calls: calls.Table{}}
	for _, totals := range s.windows {
		require.NoError(s.t, all.Calls.AddBlock(totals.Calls.Block(), false))
		all.Spans += totals.Spans
		all.Unpaired += totals.Unpaired
	}
	return all
}

// edges describes each as "caller>callee requests", with ~ for an asynchronous one and ? for an inferred one.
func (s *shard) edges() (edges []string) {
	for _, edge := range s.totals().Calls.Read() {
		arrow := ">"
		if edge.Async {
			arrow = "~"
		} else if edge.Inferred {
			arrow = "?"
		}
		edges = append(edges, fmt.Sprintf("%s%s%s %d", written(edge.Source), arrow, written(edge.Target), edge.Requests))
	}
	slices.Sort(edges)
	return edges
}

func written(stored string) string { return cmp.Or(calls.ParseMention(stored).Name, "localhost") }

func (s *shard) only() calls.Edge {
	edges := s.totals().Calls.Read()
	require.Len(s.t, edges, 1)
	return edges[0]
}

// of is a span of trace 1.
func of(service string, kind traces.Kind, id, parent uint64, attributes ...string) span {
	return span{Trace: 1, ID: id, Parent: parent, Service: service, Kind: kind, Attributes: attributes}
}

func linked(s span, trace uint64, links ...uint64) span {
	s.Trace = trace
	s.Links = links
	return s
}
