package resolve

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"pgregory.net/rapid"
)

func TestASplitHopAddsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hop := topology.Flow{Ends: topology.EndsAt(rapid.SliceOfN(rapid.Uint64Max(1<<46), topology.CountsEach, topology.CountsEach).Draw(t, "counts"), 0)}
		ways := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) way {
			part := rapid.Float64Range(1e-9, 1)
			return way{end: Leg{Peer: topology.NewEndpoint(topology.Service, "web", "", "")}, share: share{part.Draw(t, "bytes"), part.Draw(t, "packets")}}
		}), 1, 50).Draw(t, "ways")
		var sum topology.Ends
		for _, part := range split(nil, &hop, ways) {
			require.LessOrEqual(t, part.Ends[topology.AtCaller].Bytes, hop.Ends[topology.AtCaller].Bytes)
			sum.Add(part.Ends)
		}
		require.Equal(t, hop.Ends, sum)
	})
}
