package rounds_test

import (
	"errors"
	"flag"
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
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/harness"
)

var seeds = flag.Uint64("seeds", 6, "number of runs with random faults")

// However the records are cut into rounds, and whichever writes fail or lose their answer, the map is the same.
// The subtest's name is the seed.
func TestTheMapDoesNotDependOnTheRun(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			mix := simulator.Everything()
			mix.WideJoin = false
			fleet, err := simulator.Generate(simulator.Config{
				Seed: seed, Services: 40, AddressesPerService: 3, Edges: 100, Connections: 1200, Zipf: 1, Mix: mix,
				Start: noon.Add(-20 * time.Minute), Duration: []time.Duration{40 * time.Minute, 3 * time.Hour}[seed%2],
			})
			require.NoError(t, err)
			inventory := harness.Bytes(t, fleet.WriteInventory)
			log := string(harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, seed) }))

			calm := start(t, memory.New(), inventory, 1, 0)
			require.NoError(t, calm.commit(log, source.Claims{}))
			require.NoError(t, calm.Settle(t.Context()))
			require.NoError(t, fleet.Truth().Check(calm.graph(topology.Resolved)))

			rough := runRoughly(t, seed, inventory, log)
			for _, view := range []topology.View{topology.Resolved, topology.Physical, topology.Denials} {
				require.Equal(t, calm.graph(view), rough.graph(view))
			}
		})
	}
}

func runRoughly(t *testing.T, seed uint64, inventory []byte, log string) *member {
	random := rand.New(rand.NewPCG(seed, 3))
	lines := slices.Collect(strings.Lines(log))
	var inputs []string
	for head, rest := lines[0], lines[1:]; len(rest) > 0; {
		n := min(1+random.IntN(400), len(rest))
		inputs = append(inputs, head+strings.Join(rest[:n], ""))
		rest = rest[n:]
	}
	return commitRoughly(t, seed, inventory, inputs, 150)
}

func commitRoughly(t *testing.T, seed uint64, inventory []byte, inputs []string, writesPerFault int) *member {
	return stepRoughly(t, seed, inventory, len(inputs), writesPerFault, func(m *member, i int, claims source.Claims) error {
		return m.commit(inputs[i], claims)
	})
}

// stepRoughly fails one write in so many, and restarts the member now and then.
func stepRoughly(t *testing.T, seed uint64, inventory []byte, steps, writesPerFault int, commit func(*member, int, source.Claims) error) *member {
	random := rand.New(rand.NewPCG(seed, 1))
	fates := rand.New(rand.NewPCG(seed, 2))
	store := sinktest.Wrap(memory.New())
	// A budget that is far too small has actors passivated all the time.
	m := start(t, store, inventory, 1+int(seed%3), []int{0, 64 << 10}[seed/2%2])
	store.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
		if fates.IntN(writesPerFault) == 0 {
			return []sinktest.Fault{sinktest.FailBefore, sinktest.FailAfter}[fates.IntN(2)]
		}
		return sinktest.None
	})
	for i := range steps {
		claims := source.Claims{Group: "log", Changes: []source.Claim{{Name: fmt.Sprint(i), After: []byte("done")}}}
		for stored := false; !stored; {
			err := commit(m, i, claims)
			stored = err == nil || errors.Is(err, sinks.ErrConflict)
		}
		_ = m.Settle(t.Context()) // a round that fails is left open
		switch random.IntN(5) {
		case 0:
			m.restart()
		case 1:
			m.graph(topology.Resolved) // fills the caches, perhaps from half a round
		}
	}
	store.FailWrites(nil)
	require.NoError(t, m.Settle(t.Context()))
	return m
}
