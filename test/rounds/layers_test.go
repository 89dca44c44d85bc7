package rounds_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/test/harness"
)

// tracesOf has a Zipkin trace for some of the pairs that a shared balancer hides.
func tracesOf(truth *simulator.Truth, random *rand.Rand) (traces []string) {
	const span = `{"traceId":"%016x","id":"%016x",%s"kind":%q,"timestamp":%d,"localEndpoint":{"serviceName":%q}}`
	for i, edge := range truth.Edges {
		at := noon.Add(time.Duration(random.IntN(600)-300) * time.Minute).UnixMicro()
		if edge.Certainty == simulator.Hidden && random.IntN(4) > 0 {
			traces = append(traces, "["+fmt.Sprintf(span, i+1, 1, "", "CLIENT", at, edge.Source)+"]",
				"["+fmt.Sprintf(span, i+1, 2, `"parentId":"0000000000000001",`, "SERVER", at, edge.Target)+"]")
		}
	}
	return traces
}

func inferredIn(graph *servicemap.Map) int {
	return len(slices.DeleteFunc(slices.Clone(graph.Edges), func(e servicemap.Edge) bool { return !e.Inferred }))
}

// Whichever layer comes first, and whichever writes fail, traces settle the same pairs. The subtest's name is the seed.
func TestSettledPairsDoNotDependOnTheRun(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			fleet, err := simulator.Generate(simulator.Config{
				Seed: seed, Services: 30, AddressesPerService: 2, Edges: 30, Connections: 300, Mix: simulator.Mix{Shared: 0.6},
				Start: noon.Add(-20 * time.Minute), Duration: 40 * time.Minute,
			})
			require.NoError(t, err)
			inventory := harness.Bytes(t, fleet.WriteInventory)
			lines := slices.Collect(strings.Lines(string(harness.Bytes(t, func(w io.Writer) error { return fleet.Write(w, simulator.AWS) }))))
			var inputs []string
			for some := range slices.Chunk(lines[1:], 200) {
				inputs = append(inputs, lines[0]+strings.Join(some, ""))
			}

			calm := start(t, memory.New(), inventory, 1, 0)
			settle := func(inputs []string) *servicemap.Map {
				for _, input := range inputs {
					require.NoError(t, calm.commit(input, source.Claims{}))
				}
				require.NoError(t, calm.Settle(t.Context()))
				return calm.graph(topology.Resolved)
			}
			traces := tracesOf(fleet.Truth(), random)
			before := settle(inputs)
			after := settle(traces)
			require.Less(t, inferredIn(after), inferredIn(before))

			inputs = append(inputs, traces...)
			random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
			require.Equal(t, after, commitRoughly(t, seed, inventory, inputs, 60).graph(topology.Resolved))
		})
	}
}
