package summing

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/topology"
)

// The usual sizes of a subnet.
const subnetBits4, subnetBits6 = 24, 64

// path is equal for traffic that is taken to pass the same routers, whichever end sent it. Routes go by subnet, and keeping
// each pair of addresses apart would cost a row for nearly each connection. Within a subnet only switches are on the way,
// which go by address.
func path(a, b netip.Addr) uint64 {
	from, to := subnet(a), subnet(b)
	if from == to {
		from, to = a, b
	}
	return topology.HashAddress(from, 0) + topology.HashAddress(to, 0)
}

func subnet(addr netip.Addr) netip.Addr {
	if addr.Is4() {
		bytes := addr.As4()
		clear(bytes[subnetBits4/8:])
		return netip.AddrFrom4(bytes)
	}
	bytes := addr.As16()
	clear(bytes[subnetBits6/8:])
	return netip.AddrFrom16(bytes)
}
