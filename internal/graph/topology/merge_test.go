package topology

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var endpoints = []Endpoint{
	NewEndpoint(Service, "web", "", ""), NewEndpoint(Service, "web", "zone-a", "prod"), NewEndpoint(Database, "db", "", "prod"),
	NewEndpoint(LoadBalancer, "lb", "zone-b", ""), NewEndpoint(Internet, "203.0.113.1", "", ""),
}

func anyCounts(t *rapid.T) Counts {
	return Counts{Bytes: rapid.Uint64Max(1<<46).Draw(t, "bytes"), Packets: rapid.Uint64Max(1<<30).Draw(t, "packets")}
}

func anyRow(t *rapid.T) Row {
	endpoint := rapid.Uint32Max(uint32(len(endpoints) - 1))
	return Row{
		Key: Key{
			Caller: endpoint.Draw(t, "caller"), Callee: endpoint.Draw(t, "callee"),
			Port: rapid.Uint16Max(9).Draw(t, "port"), Basis: Basis(rapid.IntRange(0, int(Blocked)).Draw(t, "basis")),
		},
		Ends:    Ends{anyCounts(t), anyCounts(t)},
		PortUse: OnePort(rapid.Uint16().Draw(t, "other port"), Signs(rapid.IntRange(0, 7).Draw(t, "signs"))),
	}
}

func stored(t *rapid.T, rows []Row) []byte {
	dictionary := NewDictionary()
	for _, endpoint := range endpoints {
		dictionary.Endpoints.ID(endpoint)
	}
	encoder := NewSumsEncoder(dictionary, len(rows))
	for i := range rows {
		encoder.Add(&rows[i], 0)
	}
	bytes, err := encoder.Sums.MarshalVT()
	require.NoError(t, err)
	return bytes
}

func TestMergingInAnyGroupsEqualsAddingUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Custom(anyRow), 1, 400).Draw(t, "rows")
		want := map[Key]Row{}
		for _, row := range rows {
			sum := want[row.Key]
			sum.Key = row.Key
			sum.add(&row)
			want[row.Key] = sum
		}

		var totals []byte
		for some := range slices.Chunk(rapid.Permutation(rows).Draw(t, "order"), rapid.IntRange(1, 200).Draw(t, "size")) {
			var err error
			totals, err = Merge(7, [][]byte{totals, stored(t, some)})
			require.NoError(t, err)
		}

		sums, err := DecodeSums(totals)
		require.NoError(t, err)
		got := map[Key]Row{}
		for some := range rowsOf(sums) {
			for _, row := range some {
				row.Caller = uint32(slices.Index(endpoints, Endpoint(sums.Endpoints[row.Caller])))
				row.Callee = uint32(slices.Index(endpoints, Endpoint(sums.Endpoints[row.Callee])))
				got[row.Key] = row
			}
		}
		require.Len(t, sums.Callers, len(want))
		require.Equal(t, want, got)
		require.EqualValues(t, 7, sums.Round)
	})
}

func anyFlow(t *rapid.T) Flow {
	return Flow{Ends: Ends{anyCounts(t), anyCounts(t)}, Link: Link{
		Caller: rapid.SampledFrom(endpoints).Draw(t, "caller"), Callee: rapid.SampledFrom(endpoints).Draw(t, "callee"),
		Via: rapid.SampledFrom([]Path{"", "lb", Path("lb").then("proxy")}).Draw(t, "via"), Observer: rapid.Uint64Max(1).Draw(t, "observer"),
		Port: rapid.Uint16().Draw(t, "port"), Role: Role(rapid.IntRange(0, int(Denied)).Draw(t, "role")),
		Evidence: Evidence(rapid.IntRange(0, int(TooWide)).Draw(t, "evidence")), Percent: rapid.Uint8Max(100).Draw(t, "percent"),
		Vantage: Vantage(rapid.IntRange(0, int(AtTransit)).Draw(t, "vantage")),
	}}
}

func TestEachFlowIsInItsCallersAndItsCalleesSheet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flows := rapid.SliceOf(rapid.Custom(anyFlow)).Draw(t, "flows")
		var out []Flow
		var in, links []Link
		for node, sides := range ByNode(flows) {
			out = AppendFlows(out, sides[Out], Out)
			for flow := range Flows(sides[In], In) {
				require.Equal(t, node.Node(), flow.Callee.Node())
				in = append(in, flow.Link)
			}
		}
		for _, flow := range flows {
			links = append(links, flow.Link)
		}
		require.ElementsMatch(t, flows, out)
		require.ElementsMatch(t, links, in)
	})
}

func TestASplitHopAddsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hop := anyFlow(t)
		ways := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) way {
			part := rapid.Float64Range(1e-9, 1)
			return way{end: Leg{Peer: endpoints[0]}, share: share{part.Draw(t, "bytes"), part.Draw(t, "packets")}}
		}), 1, 50).Draw(t, "ways")
		var sum Ends
		for _, part := range split(nil, &hop, ways) {
			require.LessOrEqual(t, part.Ends[AtCaller].Bytes, hop.Ends[AtCaller].Bytes)
			sum.Add(part.Ends)
		}
		require.Equal(t, hop.Ends, sum)
	})
}
