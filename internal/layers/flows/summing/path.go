package summing

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// routerWitness describes the router that logged a record.
func routerWitness(r *flow.Record) topology.Witness {
	return topology.Witness{Vantage: topology.AtRouter, Observer: r.Observer, Addresses: [2]uint64{path(r.Src, r.Dst)}}
}

// fetchRouter asks for the number of a record's witness. Routers have about as many witnesses as rows.
func (s *Summer) fetchRouter(r *flow.Record) {
	witness := routerWitness(r)
	key := witnessKey(topology.WindowAt(r.Start), &witness)
	s.witnesses.reserve(1)
	s.witnesses.fetch(key, key)
}

// path is equal for traffic that is taken to pass the same routers, whichever end sent it. That costs a row for each pair of
// addresses. Pairs of subnets would be far fewer, but would lose bytes where a subnet spans racks or equal-cost paths.
func path(a, b netip.Addr) uint64 { return topology.HashAddress(a, 0) + topology.HashAddress(b, 0) }
