package netflow

import (
	"math"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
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
	rate := r.Uint(r.Either(m.samplingRate, m.sampling), math.MaxUint32)
	record.Thinned = rate > 1 || rate == 0 && m.isSample(r)
	if record.Thinned && rate == 0 {
		record.Doubts = flow.UnknownRate
	}
	if !r.Failed() {
		record.Lasted(r.Time(r.Either(m.end, m.oldEnd)) - record.Start)
		r.Forgive() // the record is of use without it
	}
	// An exporter may report a packet both as it comes in and as it goes out.
	record.Logger = flow.Router
	record.Observer = xxh3.HashSeed(r.Cell(m.sampler), r.Uint(m.direction, math.MaxUint8)) | 1
}
