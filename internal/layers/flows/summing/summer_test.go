package summing_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

const ten = 1767261600

func startingAt(start int64, labels *flow.Labels) []flow.Record {
	return []flow.Record{{
		Src: netip.MustParseAddr("10.0.0.1"), Dst: netip.MustParseAddr("10.0.0.2"), SrcPort: 40000, DstPort: 443,
		Start: start, Protocol: flow.TCP, Bytes: 1000, Packets: 1, Labels: labels,
	}}
}

func drainedRows(summer *summing.Summer) (rows, namings int) {
	summer.Drain(1, func(part summing.Part) {
		rows += len(part.Sums.Callers)
		namings += len(part.Sums.Namings) / 3
	})
	return rows, namings
}

func TestUntimelyRecordsAreSkippedWithTheirReason(t *testing.T) {
	summer := newSummer(t)
	summer.Follow(summing.Rules{NeedTime: true, Earliest: ten, Latest: ten + 1})
	for _, start := range []int64{0, ten - 1, ten, ten + 1, ten + 2} {
		summer.Accept(startingAt(start, nil))
	}
	summer.Skip(flow.Skip{Reason: flow.NoData, Start: ten - 1})
	require.EqualValues(t, 2, summer.Tally.Accepted)
	require.Equal(t, map[string]uint64{string(flow.NoTime): 1, string(flow.TooOld): 1, string(flow.Future): 1, string(flow.NoData): 1}, summer.Tally.Skipped)
	summer.Drain(1, func(part summing.Part) { require.EqualValues(t, ten, part.Window.Start().Unix()) })
}

func TestOnlyTrafficThatMayYetBeNamedIsDividedByTime(t *testing.T) {
	for name, c := range map[string]struct {
		labels        *flow.Labels
		rows, namings int
	}{
		"named":             {&flow.Labels{SrcName: "web", DstName: "api"}, 1, 2},
		"half named":        {&flow.Labels{SrcName: "web"}, 30, 1},
		"nothing has names": {nil, 1, 0},
	} {
		summer := newSummer(t)
		for second := range int64(300) {
			summer.Accept(startingAt(ten+second, c.labels))
		}
		rows, namings := drainedRows(summer)
		require.Equal(t, [2]int{c.rows, c.namings}, [2]int{rows, namings}, name)
	}
}
