package rounds_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/test/harness"
)

func simulate(t *testing.T, seed uint64, mix simulator.Mix) (inventory []byte, records []flow.Record) {
	fleet, err := simulator.Generate(simulator.Config{
		Seed: seed, Services: 30, AddressesPerService: 3, Edges: 60, Connections: 600, Zipf: 1, Mix: mix,
		Start: noon.Add(-20 * time.Minute), Duration: 40 * time.Minute,
	})
	require.NoError(t, err)
	log := harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, seed) })
	return harness.Bytes(t, fleet.WriteInventory), decode(t, string(log))
}

// externals keeps the rows of an inventory that have public addresses, which are not named late.
func externals(inventory []byte) (kept []byte) {
	for line := range bytes.Lines(inventory) {
		if kept == nil || bytes.Contains(line, []byte("external")) {
			kept = append(kept, line...)
		}
	}
	return kept
}

// Wherever among the records and the faults the inventory arrives, the edges are as if it had been there first.
// The subtest's name is the seed.
func TestALateInventoryGivesTheSameEdges(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			mix := simulator.Everything()
			mix.WideJoin = false
			inventory, records := simulate(t, seed, mix)
			calm := start(t, memory.New(), inventory, 1, 0)
			calm.settleWith(records...)

			batches := append(slices.Collect(slices.Chunk(records, 400)), nil)
			arrival := len(batches) - 1 - int(seed)%len(batches)
			rough := stepRoughly(t, seed, externals(inventory), len(batches), 150, func(m *member, i int, claims source.Claims) error {
				if i == arrival {
					m.edit(string(inventory))
				}
				return m.accept(batches[i], claims)
			})
			want := calm.graph(topology.Resolved).Edges
			got := rough.graph(topology.Resolved).Edges
			require.Len(t, got, len(want))
			for i, edge := range got {
				// A caller's addresses may be in several shards, whose hops are split and rounded apart.
				if edge.Inferred {
					require.InEpsilon(t, want[i].Network.Bytes, edge.Network.Bytes, 0.001)
					edge.Network = want[i].Network
				}
				require.Equal(t, want[i], edge)
			}
			require.Equal(t, calm.graph(topology.Physical).Edges, rough.graph(topology.Physical).Edges)
		})
	}
}

// With a third of the names missing, and addresses that change hands, the map does not depend on the run.
// The subtest's name is the seed.
func TestNamesFromRecordsDoNotDependOnTheRun(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			inventory, records := simulate(t, seed, simulator.Everything())
			truth := start(t, memory.New(), inventory, 1, 0).edited.Inventory()
			random := rand.New(rand.NewPCG(seed, 4))
			records = records[:min(len(records), 3000)]
			for i := range records {
				r := &records[i]
				name := func(addr netip.Addr) string {
					if holder, _, _ := truth.Lookup(addr, "", r.Start); holder != nil && random.IntN(3) > 0 {
						return holder.Service
					}
					return ""
				}
				r.Labels = &flow.Labels{SrcName: name(r.Src), DstName: name(r.Dst)}
			}
			calm := start(t, memory.New(), nil, 1, 0)
			calm.settleWith(records...)

			batches := slices.Collect(slices.Chunk(records, 300))
			rough := stepRoughly(t, seed, nil, len(batches), 150, func(m *member, i int, claims source.Claims) error {
				return m.accept(batches[i], claims)
			})
			for _, view := range []topology.View{topology.Resolved, topology.Physical, topology.Denials} {
				require.Equal(t, calm.graph(view), rough.graph(view))
			}
		})
	}
}

func call(t *testing.T, line string) []flow.Record { return records(t, strings.Fields(line)) }

func TestOtherEditsRenameNoHistory(t *testing.T) {
	m := start(t, memory.New(), []byte("address,service\n10.0.0.2,db\n"), 1, 0)
	m.settleWith(call(t, "a 0s 10.0.0.1:40000 10.0.0.2:5432 100 -")...)
	m.edit("address,service\n10.0.0.1,web\n10.0.0.2,db\n")
	m.settleWith()

	m.restart()
	m.edit("address,service\n10.0.0.2,store\n")
	m.settleWith(call(t, "a 1m 10.0.0.1:40001 10.0.0.2:5432 200 -")...)
	require.Equal(t, []string{"10.0.0.1 > store [5432] 200", "web > db [5432] 100"}, m.lines())

	m.edit("address,service\n10.0.0.1,job\n")
	m.settleWith()
	require.Equal(t, []string{"job > store [5432] 200", "web > db [5432] 100"}, m.lines())
}

func TestCatchingUpReachesBackADay(t *testing.T) {
	m := start(t, memory.New(), nil, 1, 0) // its clock stands 12 hours past noon
	m.settleWith(slices.Concat(call(t, "a -11h 10.0.0.1:40000 10.0.0.2:5432 100 -"), call(t, "a -30h 10.0.0.1:40000 10.0.0.2:5432 200 -"))...)
	m.edit("address,service\n10.0.0.1,web\n10.0.0.2,db\n")
	m.settleWith()
	require.Equal(t, []string{"10.0.0.1 > 10.0.0.2 [5432] 200", "web > db [5432] 100"}, m.lines())
}

func TestALateZoneCountsOnce(t *testing.T) {
	m := start(t, memory.New(), nil, 1, 0)
	m.settleWith(call(t, "a 0s 10.0.0.1:40000 10.0.0.2:5432 100 10")...)
	m.edit("address,service,zone\n10.0.0.1,web,east\n10.0.0.2,db,west\n")
	m.settleWith(call(t, "b 1s 10.0.0.1:40000 10.0.0.2:5432 100 10")...)
	require.Equal(t, []string{"web > db [5432] 110"}, m.lines())
}

func TestAPodOnItsMachinesNetworkIsKnownByItsPort(t *testing.T) {
	const pods = `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod",
		"metadata": {"name": "dns-x7k2p", "namespace": "infra", "ownerReferences": [{"kind": "DaemonSet", "name": "dns"}]},
		"spec": {"nodeName": "n1", "hostNetwork": true, "containers": [{"ports": [{"containerPort": 53}]}]},
		"status": {"phase": "Running", "podIP": "10.0.0.2"}}]}`
	calls := slices.Concat(
		call(t, "a,b 0s 10.0.0.1:40000 10.0.0.2:53 100 10"), call(t, "a,b 0s 10.0.0.1:40001 10.0.0.2:22 200 20"),
	)
	for _, first := range []string{pods, stranger} {
		m := start(t, memory.New(), []byte(first), 1, 0)
		m.settleWith(calls...)
		m.edit(pods)
		m.settleWith()
		require.Equal(t, []string{"10.0.0.1 > infra/dns [53] 110", "10.0.0.1 > node/n1 [22] 220"}, m.lines())
	}
}
