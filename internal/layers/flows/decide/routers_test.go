package decide_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/messages"
)

// atRouters is totals in which two routers in series each logged 1,000 bytes. Format 1 has no course and no sample.
func atRouters(course uint64, sample ...uint32) *messages.Sums {
	ends := &topology.Ends{{Bytes: 1000, Packets: 1}}
	sums := &messages.Sums{
		Endpoints: []string{"Aweb", "Aapi"}, Callers: []uint32{0, 0}, Callees: []uint32{1, 1}, Observation: []uint32{1, 2},
		Traits: []uint32{443, 443}, OtherPorts: []uint64{0, 0}, Counts: topology.AppendEnds(topology.AppendEnds(nil, ends), ends),
	}
	for _, router := range []uint64{3, 5} {
		observation := aggregate.Observation{Vantage: topology.AtRouter, Observer: router, Addresses: [2]uint64{1 << 40, course}}
		aggregate.AppendObservation(sums, &observation, sample)
	}
	return sums
}

func TestRoutersOfFormat1CountOnceAndAddToLaterTraffic(t *testing.T) {
	var flows []topology.Flow
	for n, totals := range []*messages.Sums{atRouters(0), atRouters(7, 1234)} {
		decisions := &aggregate.Decisions{}
		require.NoError(t, decide.Consult(decide.NewLocal(1, 1).Ask, 1, &messages.WindowShard{}, totals, nil, decisions))
		flows = aggregate.Links(flows, totals, decisions)
		var sum topology.Counts
		for i, counts := range topology.CountOnce(flows) {
			sum.Add(counts)
			require.Zero(t, flows[i].Doubts)
		}
		require.EqualValues(t, 1000*(n+1), sum.Bytes)
	}
}
