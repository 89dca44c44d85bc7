package aws

import (
	"math"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

var defaultMapping = mapping{
	observer: 3, src: 4, dst: 5, srcPort: 6, dstPort: 7, protocol: 8, packets: 9, bytes: 10, start: 11, action: 13, status: 14,
}

// The parts of a usual line that have a fixed size.
const (
	usualHead    = "2 123456789012 eni-0123456789abcdef0 "
	usualTimes   = "1767261600 1767261660"
	interfaceAt  = len("2 123456789012 ")
	acceptedTail = " ACCEPT OK"
	rejectedTail = " REJECT OK"
)

// readUsualLine reads what nearly all logs consist of: IPv4 traffic in the default layout, spelled as AWS does.
// It is only a faster way to the record that mapping gives, and a fuzz test holds it to that.
func readUsualLine(text []byte, out *format.Batch) bool {
	if len(text) < len(usualHead+usualTimes+acceptedTail) || len(text) > row.MaxSize {
		return false
	}
	line := out.Row.Line(text)
	record := out.Next()
	at := line.Cursor(uint16(len(usualHead)))
	record.Src, at = line.IPv4(at)
	record.Dst, at = line.IPv4(at)
	srcPort, at := line.Uint(at)
	dstPort, at := line.Uint(at)
	protocol, at := line.Uint(at)
	record.Packets, at = line.Uint(at)
	record.Bytes, at = line.Uint(at)
	start := line.Seconds(at.At)
	if !record.Src.IsValid() || !record.Dst.IsValid() || srcPort|dstPort > math.MaxUint16 || protocol > math.MaxUint8 ||
		record.Packets|record.Bytes|start == row.Invalid || int(at.At)+len(usualTimes+acceptedTail) != len(text) ||
		!spacedAsUsual(line, at.At) || countsSwapped(record) {
		return false
	}
	tail := text[len(text)-len(acceptedTail):]
	if record.Denied = string(tail) == rejectedTail; !record.Denied && string(tail) != acceptedTail {
		return false
	}
	record.SrcPort = uint16(srcPort)
	record.DstPort = uint16(dstPort)
	record.Protocol = uint8(protocol)
	record.Start = int64(start)
	record.Observer = flow.ObserverID(text[interfaceAt : len(usualHead)-1])
	record.Primary = true
	out.Keep()
	return true
}

// spacedAsUsual reports whether the head and the times have separators where usualHead and usualTimes do, and only there.
func spacedAsUsual(line row.Line, times uint16) bool {
	return line.Separators(0) == 1<<1 && line.Separators(8) == 1<<6 && line.Separators(16) == 0 &&
		line.Separators(24) == 0 && line.Separators(29) == 1<<7 &&
		line.Separators(times+10) == 1<<0 && line.Separators(times+13) == 0
}
