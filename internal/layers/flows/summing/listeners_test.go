package summing_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

func call(summer *summing.Summer, from string, fromPort int, to string, toPort int) {
	summer.Accept([]flow.Record{{
		Src: netip.MustParseAddr(from), Dst: netip.MustParseAddr(to), SrcPort: uint16(fromPort), DstPort: uint16(toPort),
		Start: 1767261600, Protocol: flow.TCP, Bytes: 1000, Packets: 1,
	}})
}

func newSummer(t *testing.T) *summing.Summer {
	empty, err := inventory.Load()
	require.NoError(t, err)
	summer := summing.New(empty)
	summer.Follow(summing.Rules{})
	return summer
}

func TestConnectionsToAHighPortStopCostingRows(t *testing.T) {
	summer := newSummer(t)
	for port := 2000; port < 20_000; port++ {
		call(summer, "10.0.0.1", port, "10.0.0.2", 50051)
	}
	require.Less(t, summer.Rows(), 100)
}

func TestACallFromAListeningPortToAnotherKeepsItsDirection(t *testing.T) {
	summer := newSummer(t)
	call(summer, "10.0.0.2", 40000, "10.0.0.3", 8080)
	for port := 2000; port < 2100; port++ {
		call(summer, "10.0.0.1", port, "10.0.0.2", 50051)
	}
	call(summer, "10.0.0.2", 50051, "10.0.0.3", 8080)

	bytes := map[string]uint64{}
	summer.Drain(1, func(part summing.Part) {
		for _, f := range aggregate.Links(nil, part.Sums, consulted(t, decide.NewLocal(1, 1), part.Window, part.Sums)) {
			bytes[fmt.Sprint(f.Caller.Name(), " > ", f.Callee.Name(), ":", f.Port)] += f.Ends[0].Bytes + f.Ends[1].Bytes
		}
	})
	require.Equal(t, map[string]uint64{"10.0.0.1 > 10.0.0.2:50051": 100_000, "10.0.0.2 > 10.0.0.3:8080": 2000}, bytes)
}
