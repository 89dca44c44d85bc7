package summing_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/messages"
)

// periodStart is the start of a period, so all records of a test are decided together.
const periodStart = 1767247200

func consulted(t require.TestingT, deciders *decide.Local, w topology.Window, sums *messages.Sums) *aggregate.Decisions {
	decisions := &aggregate.Decisions{}
	require.NoError(t, decide.Consult(deciders.Ask, 1, &messages.WindowShard{Window: uint32(w)}, sums, nil, decisions))
	return decisions
}

func repacked(t require.TestingT, stored []byte) *messages.Sums {
	packed, err := rollup.PackTotals(stored)
	require.NoError(t, err)
	stored, err = rollup.UnpackTotals(packed)
	require.NoError(t, err)
	sums, err := aggregate.DecodeSums(stored)
	require.NoError(t, err)
	return sums
}

// counted sums records in batches, merges and compacts those, and returns the one edge that they make.
func counted(t require.TestingT, records []flow.Record, batch int) topology.Edge {
	return countedBy(t, records, batch, summing.New(&inventory.Inventory{}))
}

// countedBy gives the batches to the summers in turn.
func countedBy(t require.TestingT, records []flow.Record, batch int, summers ...*summing.Summer) topology.Edge {
	totals := map[topology.Window][]byte{}
	deciders := decide.NewLocal(1, 1)
	for i, some := range slices.Collect(slices.Chunk(records, batch)) {
		summer := summers[i%len(summers)]
		summer.Follow(summing.Rules{})
		summer.Accept(some)
		summer.Drain(1, func(part summing.Part) {
			stored, err := part.Sums.MarshalVT()
			require.NoError(t, err)
			totals[part.Window], err = aggregate.Merge(1, [][]byte{totals[part.Window], stored})
			require.NoError(t, err)
			sums, err := aggregate.DecodeSums(totals[part.Window])
			require.NoError(t, err)
			consulted(t, deciders, part.Window, sums)
		})
	}
	var flows []topology.Flow
	for settled := false; !settled; settled = len(deciders.Notices) == 0 {
		deciders.Notices = nil
		flows = nil
		for w, stored := range totals {
			sums := repacked(t, stored)
			flows = aggregate.Apply(flows, sums, w, consulted(t, deciders, w, sums))
		}
	}
	var links []topology.Counted
	for _, f := range topology.AppendFlows(nil, topology.CountedLinks(flows, topology.Detail{}), topology.Out) {
		links = append(links, topology.Counted{Link: &f.Link, Counts: f.Ends[topology.AtCaller]})
	}
	edges := topology.Edges(nil, links)
	require.Len(t, edges, 1)
	return edges[0]
}

func TestObserversGiveTheTrueCountOrAMarkInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		routers := rapid.Bool().Draw(t, "routers")
		// Each connection passes one observer of each tier.
		tiers := rapid.SliceOfN(rapid.IntRange(1, 3), 1, 3).Draw(t, "tiers")
		connections := rapid.SampledFrom([]int{1, 5, 60, 500}).Draw(t, "connections")
		var records []flow.Record
		var truth uint64
		for i := range connections {
			record := flow.Record{
				Src: netip.MustParseAddr("10.0.0.1"), Dst: netip.MustParseAddr("10.0.0.2"),
				SrcPort: uint16(40000 + i), DstPort: 443,
				Start: periodStart + rapid.Int64Range(280, 320).Draw(t, "start"), Bytes: uint64(100 + i), Packets: 1,
			}
			truth += record.Bytes
			for tier, width := range tiers {
				seen := record
				seen.Start += int64(tier)
				if routers {
					seen.Logger = flow.Router
					seen.Observer = uint64(100*tier+2*rapid.IntRange(1, width).Draw(t, "router")) | 1
				} else {
					seen.Report = 1
				}
				records = append(records, seen)
			}
		}
		edge := counted(t, records, len(records))
		if edge.Doubts == 0 {
			require.Equal(t, truth, edge.Counts.Bytes)
		} else {
			require.Equal(t, 500, connections, "a complete sample leaves no doubt")
		}
		shuffled := rapid.Permutation(records).Draw(t, "order")
		require.Equal(t, edge, counted(t, shuffled, 1+len(records)/rapid.IntRange(1, 6).Draw(t, "batches")))
	})
}
