package aggregate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

func anyGlimpses(random *rand.Rand, count int, connections uint32) []Glimpse {
	glimpses := make([]Glimpse, count)
	for i := range glimpses {
		glimpses[i] = Glimpse{
			Counts:     topology.Counts{Bytes: random.Uint64() >> random.IntN(64), Packets: random.Uint64() >> random.IntN(64)},
			Connection: random.Uint32N(connections) * 0x9e3779b1, Sensor: random.Uint32N(3),
			Second: int16(random.IntN(3*topology.WindowSeconds) - topology.WindowSeconds), Part: Part(random.IntN(int(parts))),
			Reversed: random.IntN(2) == 0,
		}
	}
	return glimpses
}

func TestSamplesKeepTheLowestConnectionsInAnyBatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		connections := rapid.SampledFrom([]uint32{1, 3, 200, 1 << 30}).Draw(t, "connections")
		glimpses := anyGlimpses(random, rapid.SampledFrom([]int{1, 255, 256, 384, 1500}).Draw(t, "count"), connections)
		const family, router = 1, 2
		var merged Samples
		for some := range slices.Chunk(glimpses, rapid.IntRange(1, 1500).Draw(t, "batch")) {
			var part Samples
			for i := range some {
				part.Add(family, &some[i])
				part.AddConnection(router, some[i].Connection)
			}
			merged.merge(family, topology.AtEnds, part.of(family))
			merged.merge(router, topology.AtRouter, part.of(router))
		}

		slices.SortFunc(glimpses, Glimpse.compare)
		require.Equal(t, glimpses[:min(len(glimpses), sampleSize)], lowestGlimpses(nil, merged.of(family)))
		var hashes []uint32
		for _, g := range glimpses {
			hashes = append(hashes, g.Connection)
		}
		hashes = slices.Compact(hashes)
		require.Equal(t, hashes[:min(len(hashes), routerSampleSize)], merged.of(router))
		held := len(appendGlimpses(nil, merged.of(family)))
		require.Less(t, held, crowdedSample)
		require.Equal(t, held+len(merged.of(router)), merged.Len())
	})
}

func TestObservationsOfFormat1AreRead(t *testing.T) {
	old := &messages.Sums{Format1Observations: []*messages.Observation{
		{Observer: 7, CallerAddress: 8, CalleeAddress: 9}, {Vantage: uint32(topology.AtGateway), Via: "Anat"},
	}}
	stored, err := old.MarshalVT()
	require.NoError(t, err)
	sums, err := DecodeSums(stored)
	require.NoError(t, err)
	require.Equal(t, 2, ObservationCount(sums))
	require.Equal(t, Observation{Observer: 7, Addresses: [2]uint64{8, 9}}, ObservationAt(sums, 1))
	require.Equal(t, Observation{Vantage: topology.AtGateway, Via: "Anat"}, ObservationAt(sums, 2))
	require.Empty(t, SampleAt(sums, 2))
}
