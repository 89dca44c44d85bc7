package topology

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func seenAtBothEnds(caller, callee Endpoint, bytes uint64) Flow {
	return Flow{Link: Link{Caller: caller, Callee: callee, Port: 443}, Ends: Ends{{Bytes: bytes - 1}, {Bytes: bytes}}}
}

func countedBytes(flows []Flow, detail Detail) map[Endpoint]uint64 {
	byCaller := map[Endpoint]uint64{}
	for flow := range Flows(CountedLinks(slices.Clone(flows), detail), Out) {
		byCaller[flow.Caller] += flow.Ends[AtCaller].Bytes + flow.Ends[AtCallee].Bytes
	}
	return byCaller
}

func TestCountedLinksMergeZonesUnlessAsked(t *testing.T) {
	east := NewEndpoint(Service, "web", "east", "")
	west := NewEndpoint(Service, "web", "west", "")
	db := NewEndpoint(Service, "db", "", "")
	flows := []Flow{seenAtBothEnds(east, db, 10), seenAtBothEnds(west, db, 20)}
	require.Equal(t, map[Endpoint]uint64{east.Bare(): 30}, countedBytes(flows, Detail{}))
	require.Equal(t, map[Endpoint]uint64{east: 10, west: 20}, countedBytes(flows, Detail{Places: true}))
}

func TestCountedLinksFoldOnlyTheQuietAddressesOfEachPair(t *testing.T) {
	visitor := func(i int) Endpoint { return NewEndpoint(Internet, fmt.Sprintf("2001:db8::%x", i), "", "") }
	flows := []Flow{seenAtBothEnds(visitor(0), NewEndpoint(Service, "admin", "", ""), 1)}
	for i := 1; i <= busiestAddresses+3; i++ {
		flows = append(flows, seenAtBothEnds(visitor(i), NewEndpoint(Service, "web", "", ""), uint64(i)))
	}
	folded := countedBytes(flows, Detail{})
	require.Len(t, folded, busiestAddresses+2)
	require.EqualValues(t, 1+2+3, folded[WholeInternet])
	require.EqualValues(t, 1, folded[visitor(0)])
	require.Len(t, countedBytes(flows, Detail{Addresses: true}), len(flows))
}
