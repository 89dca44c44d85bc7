package summing

import (
	"math/bits"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

const (
	// fineSeconds is the end of a connection that gets a part in each window. History before that is kept by the hour.
	fineSeconds = 14 * 24 * 60 * 60
	hourSeconds = 60 * 60
	// crowdedRows is the size past which a connection gets only its first and last parts.
	crowdedRows = 3 * FullRows
)

func (s *Summer) isLong(r *flow.Record) bool {
	return r.Seconds >= topology.WindowSeconds && !r.Denied && r.Start >= max(s.earliest, 1) && r.Start < s.rules.Latest
}

// acceptLong divides a record evenly over the time that its connection was open. It counts as one.
func (s *Summer) acceptLong(whole *flow.Record) {
	end := min(whole.Start+int64(whole.Seconds), s.rules.Latest)
	s.parts = appendParts(s.parts[:0], whole, end, s.rules.OnlyEdges || s.Rows() > crowdedRows)
	s.accept(s.parts)
	s.Tally.Accepted -= uint64(len(s.parts) - 1)
}

func appendParts(parts []flow.Record, whole *flow.Record, end int64, endsOnly bool) []flow.Record {
	share := func(count uint64, until int64) uint64 {
		high, low := bits.Mul64(count, uint64(until-whole.Start))
		quotient, _ := bits.Div64(high, low, uint64(end-whole.Start))
		return quotient
	}
	for from := whole.Start; from < end; {
		step := int64(topology.WindowSeconds)
		if end-from > fineSeconds {
			step = hourSeconds
		}
		until := min(from-from%step+step, end)
		if endsOnly {
			until = max(until, (end-1)-(end-1)%topology.WindowSeconds)
		}
		part := *whole
		part.Bytes = share(whole.Bytes, until) - share(whole.Bytes, from)
		part.Packets = share(whole.Packets, until) - share(whole.Packets, from)
		if from > whole.Start {
			// Far from the part before, of which it would otherwise pass for a repeat.
			part.Start = min(from+topology.WindowSeconds/2, end-1)
		}
		parts = append(parts, part)
		from = until
	}
	return parts
}
