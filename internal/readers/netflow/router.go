package netflow

import (
	"encoding/binary"
	"math"
	"net/netip"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/readers/format"
	"github.com/svcmap/svcmap/internal/readers/row"
)

// fromRouter completes a record that a switch or router exported.
func (m *mapping) fromRouter(record *flow.Record, r *row.Row) {
	const statusBits, dropped = 0xc0, 0x80 // RFC 7270
	format.DropICMPPorts(record)
	record.Denied = r.Uint(m.forwarding, math.MaxUint32)&statusBits == dropped
	// Flags that are ORed over a flow have SYN and ACK at both ends.
	if flags := r.Uint(m.tcpFlags, math.MaxUint16); record.Protocol == flow.TCP && (flags&format.ACK == 0 || m.isSample(r)) {
		record.Opener = format.OpenerByFlags(flags)
	}
	// An exporter holds neither address, and any number may lie on a path. Being an observer of its own for each pair of
	// addresses, it is never taken for an end, and of those that saw a pair the one that saw most counts.
	exporter := xxh3.HashSeed(r.Cell(m.sampler), r.Uint(m.direction, math.MaxUint8))
	record.Observer = (exporter+hash(record.Src)+hash(record.Dst))*0x9e3779b97f4a7c15 | 1
}

func hash(address netip.Addr) uint64 {
	bytes := address.As16()
	return xxh3.HashSeed(bytes[8:], binary.BigEndian.Uint64(bytes[:8]))
}
