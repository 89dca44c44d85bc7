package rollup

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/base/squeeze"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// otherVersion stores twoRows as a version with so many counters would. Any that this version lacks is 9.
type otherVersion int

var (
	otherVersions = []otherVersion{2, topology.Counters + 1}
	twoRows       = []topology.Ends{
		{{Bytes: 10, Packets: 1}, {Bytes: 20, Packets: 2}},
		{{Bytes: 30, Packets: 3}, {Bytes: 40, Packets: 4}},
	}
)

func (v otherVersion) counters(bytes, packets uint64) []uint64 {
	all := append(make([]uint64, topology.Counters), 9)
	all[0] = bytes
	all[1] = packets
	return all[:v]
}

func (v otherVersion) counts() []uint64 {
	return slices.Concat(v.counters(10, 1), v.counters(20, 2), v.counters(30, 3), v.counters(40, 4))
}

func twoLinks(counts []uint64) *messages.Links {
	return &messages.Links{Selves: []string{"Aweb"}, Peers: []string{"Aa", "Ab"}, Traits: []uint64{1, 2}, Counts: counts}
}

func endsIn(links *messages.Links) (ends []topology.Ends) {
	for flow := range topology.Flows(links, topology.Out) {
		ends = append(ends, flow.Ends)
	}
	return ends
}

func TestSheetsWithOtherCountersAreRead(t *testing.T) {
	for _, v := range otherVersions {
		require.Equal(t, twoRows, endsIn(twoLinks(v.counts())))
	}
}

func TestBlocksWithOtherCountersAreRead(t *testing.T) {
	for _, v := range otherVersions {
		columns := &messages.CountColumns{
			Bytes: []uint64{10, 30}, MoreBytes: []int64{10, 10}, Others: slices.Concat(v.counters(10, 1)[1:], v.counters(30, 3)[1:]),
		}
		for _, more := range slices.Repeat(v.counters(10, 1)[1:], 2) {
			columns.MoreOthers = append(columns.MoreOthers, int64(more))
		}
		out := &messages.FlowSide{Links: twoLinks(nil), Origins: []uint32{0, 0}, Present: []byte{1, 1}, Counts: columns}
		block := &messages.FlowBlock{Steps: []uint32{1}, Origins: []string{"w0"}, Sides: []*messages.FlowSide{out, {}}}
		plain, err := block.MarshalVT()
		require.NoError(t, err)
		sheets, err := SheetsIn(calls.Network, squeeze.Compress(plain), topology.Range{To: 2})
		require.NoError(t, err)
		sides, err := sidesOf(sheets[0].Encoded)
		require.NoError(t, err)
		require.Equal(t, twoRows, endsIn(sides[topology.Out]))
	}
}

func TestTotalsWithOtherCountersAreRead(t *testing.T) {
	for _, v := range otherVersions {
		zeros := []uint32{0, 0}
		sums := &messages.Sums{
			Endpoints: []string{"Aweb"}, Callers: zeros, Callees: zeros, Observation: zeros, Traits: zeros,
			OtherPorts: []uint64{0, 0}, Counts: v.counts(),
		}
		plain, err := sums.MarshalVT()
		require.NoError(t, err)
		packed, err := PackTotals(plain)
		require.NoError(t, err)
		unpacked, err := UnpackTotals(v.repack(t, packed))
		require.NoError(t, err)
		for _, stored := range [][]byte{plain, unpacked} {
			read, err := aggregate.DecodeSums(stored)
			require.NoError(t, err)
			require.Equal(t, twoRows, []topology.Ends{topology.EndsAt(read.Counts, 0), topology.EndsAt(read.Counts, 1)})
		}
	}
}

// repack gives packed totals the columns of the other version.
func (v otherVersion) repack(t *testing.T, stored []byte) []byte {
	packed := &messages.PackedTotals{}
	require.NoError(t, proto.Unmarshal(stored, packed))
	counts := packed.Columns[firstCount:]
	unknown := [][]byte{squeeze.Compress([]byte{9, 9})}
	caller := slices.Concat(counts[:topology.Counters], unknown)
	more := slices.Concat(counts[topology.Counters:], unknown)
	packed.Columns = slices.Concat(packed.Columns[:firstCount], caller[:v], more[:v])
	stored, err := proto.Marshal(packed)
	require.NoError(t, err)
	return stored
}
