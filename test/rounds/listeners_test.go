package rounds_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/sinks/memory"
)

// 10.0.0.2 listens on 50051, and calls 10.0.0.3:8080 from there too.
func TestACallFromAListeningPortIsDrawnAlikeInAnyOrder(t *testing.T) {
	calls := func(from string, first, count int, to string) (all []flow.Record) {
		for port := first; port < first+count; port++ {
			all = append(all, call(t, fmt.Sprintf("a 0s %s:%d %s 1000 -", from, port, to))...)
		}
		for i := range all {
			all[i].Observer = 0
		}
		return all
	}
	incoming := calls("10.0.0.1", 40000, 300, "10.0.0.2:50051")
	odd := calls("10.0.0.2", 50051, 1, "10.0.0.3:8080")
	for name, c := range map[string]struct {
		parts [][]flow.Record
		want  []string
	}{
		"the callee calls that port too": {
			[][]flow.Record{calls("10.0.0.3", 40000, 300, "10.0.0.2:50051"), odd, calls("10.0.0.2", 45000, 1, "10.0.0.3:8080")},
			[]string{"10.0.0.2 > 10.0.0.3 [8080] 2000", "10.0.0.3 > 10.0.0.2 [50051] 300000"},
		},
		"the callee is called on two ports": {
			[][]flow.Record{
				incoming, slices.Concat(odd, calls("10.0.0.2", 50051, 1, "10.0.0.3:9090")),
				slices.Concat(calls("10.0.0.2", 45000, 1, "10.0.0.3:8080"), calls("10.0.0.2", 45001, 1, "10.0.0.3:9090")),
			},
			[]string{"10.0.0.1 > 10.0.0.2 [50051] 300000", "10.0.0.2 > 10.0.0.3 [8080 9090] 4000"},
		},
		"both ports plainly listen": {
			[][]flow.Record{incoming, odd, calls("10.0.0.4", 40000, 300, "10.0.0.3:8080")},
			[]string{
				"10.0.0.1 > 10.0.0.2 [50051] 300000", "10.0.0.3 > 10.0.0.2 [50051] 1000 two_high_ports",
				"10.0.0.4 > 10.0.0.3 [8080] 300000",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			reversed := slices.Clone(c.parts)
			slices.Reverse(reversed)
			assert.Equal(t, c.want, markedLines(t, [][]flow.Record{slices.Concat(c.parts...)}), "read whole")
			assert.Equal(t, c.want, markedLines(t, c.parts), "in order")
			assert.Equal(t, c.want, markedLines(t, reversed), "reversed")
			for seed := range uint64(4) {
				all := slices.Concat(c.parts...)
				rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
				assert.Equal(t, c.want, markedLines(t, slices.Collect(slices.Chunk(all, 100))), "seed %d", seed)
			}
		})
	}
}

// markedLines gives each edge with the reasons for which it is uncertain.
func markedLines(t *testing.T, batches [][]flow.Record) []string {
	m := start(t, memory.New(), nil, 1, 0)
	for _, batch := range batches {
		m.settleWith(batch...)
	}
	lines := m.lines()
	for i, edge := range m.graph(topology.Resolved).Edges {
		for _, doubt := range edge.Uncertain {
			lines[i] += " " + doubt.Reason
		}
	}
	return lines
}
