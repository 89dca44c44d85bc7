package rollup

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// appendCounts stores the callee's end as a difference, since both ends log nearly the same.
func appendCounts(columns *messages.CountColumns, ends *topology.Ends) {
	caller := ends[topology.AtCaller]
	callee := ends[topology.AtCallee]
	columns.Bytes = append(columns.Bytes, caller.Bytes)
	columns.Packets = append(columns.Packets, caller.Packets)
	columns.MoreBytes = append(columns.MoreBytes, int64(callee.Bytes-caller.Bytes))
	columns.MorePackets = append(columns.MorePackets, int64(callee.Packets-caller.Packets))
}

// countsAt is zero where there are no columns.
func countsAt(columns *messages.CountColumns, i int) topology.Ends {
	if columns == nil {
		return topology.Ends{}
	}
	bytes := columns.Bytes[i]
	packets := columns.Packets[i]
	return topology.Ends{
		topology.AtCaller: {Bytes: bytes, Packets: packets},
		topology.AtCallee: {Bytes: bytes + uint64(columns.MoreBytes[i]), Packets: packets + uint64(columns.MorePackets[i])},
	}
}

func hasRows(columns *messages.CountColumns, n int) bool {
	return len(columns.GetBytes()) == n && len(columns.GetPackets()) == n && len(columns.GetMoreBytes()) == n && len(columns.GetMorePackets()) == n
}
