package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// noteRouter sets the observation of a router's record, and offers the connection to its sample.
func (s *Summer) noteRouter(r *subject) {
	src := aggregate.HashAddress(r.Src, 0)
	dst := aggregate.HashAddress(r.Dst, 0)
	queued := s.queue.next(r)
	observation := &queued.observation
	observation.Vantage = topology.AtRouter
	observation.Observer = r.Observer
	observation.Addresses[0] = path(src, dst)
	observation.Addresses[1] = s.course(r, src, dst)
	observation.Thinned = r.Thinned || lacksPorts(r.Record)
	observation.Doubts = r.Doubts
	hash := connection(r.Record)
	if lacksPorts(r.Record) {
		hash += r.Observer // it must not pass for a connection that another router saw too
	}
	queued.glimpse.Connection = uint32(hash)
}

// lacksPorts reports whether a record is a sum of connections. In UDP it may only be fragments.
func lacksPorts(r *flow.Record) bool {
	return r.SrcPort|r.DstPort == 0 && (r.Protocol == flow.TCP || r.Protocol == 0)
}

// path is equal for the traffic between two addresses, whichever sent it. That costs a row for each pair of addresses.
// Pairs of subnets would be far fewer, but would lose bytes where a subnet spans racks.
func path(src, dst uint64) uint64 { return src + dst }

// course is equal for the traffic from one address to another. The internet is one address here, or its visitors would
// fill the clues of a period.
func (s *Summer) course(r *subject, src, dst uint64) uint64 {
	ends := [2]uint64{sender: src, receiver: dst}
	for end, holder := range r.holders {
		if s.book.traits[holder].kind == topology.Internet {
			ends[end] = 0
		}
	}
	return topology.Mix(ends[sender], ends[receiver]) | 1
}
