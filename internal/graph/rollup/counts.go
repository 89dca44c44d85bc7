package rollup

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// others is how many counters follow the bytes.
const others = topology.Counters - 1

// appendCounts stores the callee's end as a difference, since both ends log nearly the same.
func appendCounts(columns *messages.CountColumns, ends *topology.Ends) {
	caller := topology.AppendEnds(make([]uint64, 0, topology.CountsEach), ends)
	callee := caller[topology.Counters:]
	columns.Bytes = append(columns.Bytes, caller[0])
	columns.MoreBytes = append(columns.MoreBytes, int64(callee[0]-caller[0]))
	for n := 1; n < topology.Counters; n++ {
		columns.Others = append(columns.Others, caller[n])
		columns.MoreOthers = append(columns.MoreOthers, int64(callee[n]-caller[n]))
	}
}

// countsAt is zero where there are no columns.
func countsAt(columns *messages.CountColumns, i int) topology.Ends {
	if columns == nil {
		return topology.Ends{}
	}
	var counts [topology.CountsEach]uint64
	counts[0] = columns.Bytes[i]
	counts[topology.Counters] = counts[0] + uint64(columns.MoreBytes[i])
	for n := range others {
		counts[1+n] = columns.Others[others*i+n]
		counts[topology.Counters+1+n] = counts[1+n] + uint64(columns.MoreOthers[others*i+n])
	}
	return topology.EndsAt(counts[:], 0)
}

// refitRows gives stored columns the counters of this version, and reports whether they then have n rows.
func refitRows(columns *messages.CountColumns, n int) bool {
	columns.Others = topology.Refit(columns.Others, n, others)
	columns.MoreOthers = topology.Refit(columns.MoreOthers, n, others)
	return len(columns.Bytes) == n && len(columns.MoreBytes) == n &&
		len(columns.Others) == others*n && len(columns.MoreOthers) == others*n
}
