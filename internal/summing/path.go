package summing

import (
	"encoding/binary"
	"net/netip"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/topology"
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

// path is equal for traffic that is taken to pass the same routers, whichever end sent it. Routes go by subnet, and keeping
// each pair of addresses apart would cost a row for nearly each connection. Within a subnet only switches are on the way,
// which go by address.
func path(a, b netip.Addr) uint64 {
	if from, to := subnet(a), subnet(b); from != to {
		return from + to
	}
	return topology.HashAddress(a, 0) + topology.HashAddress(b, 0)
}

// subnet hashes an address's /24 or /64.
func subnet(addr netip.Addr) uint64 {
	if addr.Is4() {
		bytes := addr.As4()
		return topology.Mix(uint64(binary.BigEndian.Uint32(bytes[:])>>8), 4)
	}
	bytes := addr.As16()
	return topology.Mix(binary.BigEndian.Uint64(bytes[:8]), 6)
}
