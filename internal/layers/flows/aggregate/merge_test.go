package aggregate

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"pgregory.net/rapid"
)

var rowEnds = []topology.Endpoint{
	topology.NewEndpoint(topology.Service, "web", "", ""), topology.NewEndpoint(topology.Service, "web", "zone-a", "prod"),
	topology.NewEndpoint(topology.Database, "db", "", "prod"), topology.NewEndpoint(topology.Internet, "203.0.113.1", "", ""),
}

func anyRow(t *rapid.T) Row {
	endpoint := rapid.Uint32Max(uint32(len(rowEnds) - 1))
	return Row{
		Key: Key{
			Caller: endpoint.Draw(t, "caller"), Callee: endpoint.Draw(t, "callee"),
			Port: rapid.Uint16Max(9).Draw(t, "port"), Basis: topology.Basis(rapid.IntRange(0, int(topology.Blocked)).Draw(t, "basis")),
		},
		Ends:    topology.EndsAt(rapid.SliceOfN(rapid.Uint64Max(1<<46), topology.CountsEach, topology.CountsEach).Draw(t, "counts"), 0),
		PortUse: OnePort(rapid.Uint16().Draw(t, "other port"), Signs(rapid.IntRange(0, 7).Draw(t, "signs"))),
	}
}

func stored(t *rapid.T, rows []Row) []byte {
	dictionary := NewDictionary()
	for _, endpoint := range rowEnds {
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
				row.Caller = uint32(slices.Index(rowEnds, topology.Endpoint(sums.Endpoints[row.Caller])))
				row.Callee = uint32(slices.Index(rowEnds, topology.Endpoint(sums.Endpoints[row.Callee])))
				got[row.Key] = row
			}
		}
		require.Len(t, sums.Callers, len(want))
		require.Equal(t, want, got)
		require.EqualValues(t, 7, sums.Round)
	})
}
