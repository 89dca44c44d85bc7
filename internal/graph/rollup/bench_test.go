package rollup

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// usualPeriod is the sheets of a node with ten links each way, most of which have traffic in each window.
func usualPeriod(b *testing.B, p topology.Period) (uncompacted []Sheet) {
	random := rand.New(rand.NewPCG(1, uint64(p)))
	for w := range p.Range().Windows() {
		var flows []topology.Flow
		for n := range 20 {
			counts := topology.Counts{Bytes: random.Uint64N(1e6), Packets: random.Uint64N(1e3)}
			flow := topology.Flow{Link: topology.Link{Caller: "Aweb", Callee: topology.Endpoint(fmt.Sprint("Aservice-", 1000+37*n)), Port: 8080}, Ends: topology.Ends{counts, counts}}
			if n%2 == 0 {
				flow.Caller, flow.Callee = flow.Callee, flow.Caller
			}
			if random.IntN(5) > 0 {
				flows = append(flows, flow)
			}
		}
		for node, sides := range topology.ByNode(flows) {
			encoded, err := encodeSides(sides)
			if node == "Aweb" {
				require.NoError(b, err)
				uncompacted = append(uncompacted, Sheet{Place{w, "w0"}, encoded})
			}
		}
	}
	return uncompacted
}

func usualBlocks(b *testing.B, days int) Blocks {
	stored := Blocks{}
	for p := range topology.Period(4 * days) {
		changed, err := Fold(calls.Network, stored, usualPeriod(b, someDay.Period()+p))
		require.NoError(b, err)
		maps.Copy(stored, changed)
	}
	return stored
}

func BenchmarkFold(b *testing.B) {
	stored := usualBlocks(b, 25)
	uncompacted := usualPeriod(b, someDay.Period()+100)
	for b.Loop() {
		_, err := Fold(calls.Network, stored, uncompacted)
		require.NoError(b, err)
	}
}

func BenchmarkSum(b *testing.B) {
	stored := usualBlocks(b, 105)
	to := someDay + 103*windowsPerDay + 175
	for _, windows := range []topology.Window{windowsPerHour, 90 * windowsPerDay} {
		b.Run(fmt.Sprint(windows, " windows"), func(b *testing.B) {
			reading := Reading{Sides: Sides{true}, Cuts: []topology.Window{to - windows, to}, Stored: topology.Range{From: someDay, To: to + 100}}
			for b.Loop() {
				_, err := reading.Sum(nil, func([]Unit) (Blocks, error) { return stored, nil })
				require.NoError(b, err)
			}
		})
	}
}
