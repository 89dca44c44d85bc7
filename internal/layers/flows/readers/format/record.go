package format

import (
	"net/netip"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Observer identifies the named interface. No name means no observer.
func Observer(name []byte) uint64 {
	if len(name) == 0 {
		return 0
	}
	return flow.ObserverID(name)
}

// SetFarEnds replaces each address of a record whose far end is valid and differs; the one replaced is the relay.
func SetFarEnds(record *flow.Record, src, dst netip.Addr) {
	if src.IsValid() && src != record.Src {
		record.Src, record.SrcRelay = src, record.Src
	}
	if dst.IsValid() && dst != record.Dst {
		record.Dst, record.DstRelay = dst, record.Dst
	}
}

// The TCP flags that tell who opened a connection.
const (
	SYN = 0x02
	ACK = 0x10
)

// OpenerByFlags reads the flags of one packet, or of a log that shows ACK only along with SYN.
func OpenerByFlags(flags uint64) flow.End {
	switch flags & (SYN | ACK) {
	case SYN:
		return flow.Src
	case SYN | ACK:
		return flow.Dst
	default:
		return flow.Unknown
	}
}

// OnlyCloses reports whether TCP flags end a connection and open none. A filter that has forgotten the connection drops them.
func OnlyCloses(flags uint64) bool {
	const fin, rst = 1, 4
	return flags&SYN == 0 && flags&(fin|rst) != 0
}

// Believe sets the opener that a connection tracker claims, unless the ports speak against it. A tracker that has lost a
// connection, or meets it half-way, takes the next packet for the first, and so a reply for a call to an ephemeral port.
func Believe(record *flow.Record, claimed flow.End) {
	const firstEphemeral = 32768
	from := record.SrcPort
	to := record.DstPort
	if claimed == flow.Dst {
		from, to = to, from
	}
	if from >= firstEphemeral || to < firstEphemeral {
		record.Opener = claimed
	}
}

// DropICMPPorts clears the ports of a log that puts the types and codes of ICMP there.
func DropICMPPorts(record *flow.Record) {
	if record.Protocol == flow.ICMP || record.Protocol == flow.ICMPv6 {
		record.SrcPort = 0
		record.DstPort = 0
	}
}
