// Package azure reads the flow logs of Azure's network security groups (NSG) and virtual networks (VNet).
package azure

import (
	"fmt"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// The cells of a tuple. The first version of NSG logs ends with the decision.
const (
	start row.Column = iota + 1
	src
	dst
	srcPort
	dstPort
	protocol
	direction
	decision
	state // in NSG logs; the encryption in VNet logs
	packetsSent
	bytesSent
	packetsReturned
	bytesReturned
)

var (
	names = []string{
		"time", "source", "destination", "source port", "destination port", "protocol", "direction", "decision or state", "",
		"packets sent", "bytes sent", "packets received", "bytes received",
	}
	// directions is in the order of flow.End.
	directions   = row.NewWords("O", "I")
	nsgProtocols = row.NewWords("T", "U")
	// decisions has, after denied, NSG's allowed and VNet's states.
	decisions = row.NewWords("D", "A", "B", "C", "E")
)

// decodeTuple makes one record of both directions. The counts are increments, whatever the state.
func decodeTuple(tuple []byte, out *format.Batch) {
	r := &out.Row
	record := out.Next()
	if len(tuple) > row.MaxSize {
		out.Malformed(format.LineTooLong)
		return
	}
	cells := row.Column(min(r.SplitCommas(tuple), row.MaxCells))
	if cells != decision && cells != decision+1 && cells != bytesReturned {
		out.Malformed(fmt.Sprintf("%d fields in %s: want 8 or 13", cells, row.Quote(tuple)))
		return
	}
	record.Start = r.Time(start)
	record.Src = r.Addr(src)
	record.Dst = r.Addr(dst)
	record.SrcPort = r.Port(srcPort)
	record.DstPort = r.Port(dstPort)
	if letter := r.Cell(protocol); len(letter) == 1 && letter[0] > '9' {
		// An NSG is a further view, so that traffic which the logs of its VNet show too counts once.
		record.Protocol = [...]uint8{0, flow.TCP, flow.UDP}[r.Word(protocol, nsgProtocols)]
		record.Logger = flow.Transit
	} else {
		record.Protocol = r.Protocol(protocol)
	}
	if record.SeenAt = flow.End(r.Word(direction, directions)); record.SeenAt == flow.Unknown {
		r.Fail(direction, "I or O")
	}
	record.Denied = r.Word(decision, decisions) == 1
	if cells == bytesReturned {
		record.Packets = r.Uint(packetsSent, row.MaxCount) + r.Uint(packetsReturned, row.MaxCount)
		record.Bytes = r.Uint(bytesSent, row.MaxCount) + r.Uint(bytesReturned, row.MaxCount)
	}
	// The groups of a subnet and of an interface both log what they allow, and only the first logs what it denies.
	// A flow may continue and end within one second, so its state tells its records apart.
	if record.Logger == flow.Transit && cells == bytesReturned && len(r.Cell(state)) == 1 && !record.Denied {
		record.Report = r.Cell(state)[0]
	}
	format.Believe(record, flow.Src)
	out.KeepRow(src, dst)
	if r.Failed() {
		out.Malformed(r.Fault(names))
	}
}
