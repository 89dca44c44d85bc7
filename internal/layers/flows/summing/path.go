package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// noteRouter sets the witness of a router's record, and offers the connection to its sample.
func (s *Summer) noteRouter(row *topology.Row, r *subject) {
	witness := routerWitness(r.Record)
	witness.Addresses[1] = s.course(r)
	row.Witness = s.witnessNumber(r.window, witness)
	hash := connection(r.Record)
	if lacksPorts(r.Record) {
		hash += r.Observer // it must not pass for a connection that another router saw too
	}
	s.dictionary.Samples.Add(row.Witness, topology.Glimpse{Connection: uint32(hash)})
}

// lacksPorts reports whether a record is a sum of connections. In UDP it may only be fragments.
func lacksPorts(r *flow.Record) bool {
	return r.SrcPort|r.DstPort == 0 && (r.Protocol == flow.TCP || r.Protocol == 0)
}

// fetchRouter asks for the number of a record's witness. Routers have about as many witnesses as rows.
func (s *Summer) fetchRouter(r *flow.Record) {
	witness := routerWitness(r)
	key := witnessKey(topology.WindowAt(r.Start), &witness)
	s.witnesses.reserve(1)
	s.witnesses.fetch(key, key)
}

// routerWitness describes the router that logged a record, but for the course.
func routerWitness(r *flow.Record) topology.Witness {
	return topology.Witness{
		Vantage: topology.AtRouter, Observer: r.Observer, Addresses: [2]uint64{path(r)},
		Thinned: r.Thinned || lacksPorts(r), Doubts: r.Doubts,
	}
}

// path is equal for the traffic between two addresses, whichever sent it. That costs a row for each pair of addresses.
// Pairs of subnets would be far fewer, but would lose bytes where a subnet spans racks.
func path(r *flow.Record) uint64 {
	return topology.HashAddress(r.Src, 0) + topology.HashAddress(r.Dst, 0)
}

// course is equal for the traffic from one address to another. The internet is one address here, or its visitors would
// fill the clues of a period.
func (s *Summer) course(r *subject) uint64 {
	ends := [2]uint64{sender: topology.HashAddress(r.Src, 0), receiver: topology.HashAddress(r.Dst, 0)}
	for end, holder := range r.holders {
		if s.book.traits[holder].kind == topology.Internet {
			ends[end] = 0
		}
	}
	return topology.Mix(ends[sender], ends[receiver]) | 1
}
