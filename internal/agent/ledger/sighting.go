package ledger

import (
	"net/netip"
	"time"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// The IANA numbers of the protocols.
const (
	TCP = flow.TCP
	UDP = flow.UDP
)

// Tuple names a connection as its packets do, and is the same for both directions.
type Tuple struct {
	Ends     [2]netip.AddrPort
	Protocol uint8
}

// NewTuple also returns the index that a has in the tuple.
func NewTuple(protocol uint8, a, b netip.AddrPort) (Tuple, int) {
	if a.Compare(b) > 0 {
		return Tuple{[2]netip.AddrPort{b, a}, protocol}, 1
	}
	return Tuple{[2]netip.AddrPort{a, b}, protocol}, 0
}

// Counts is an amount of traffic. Bytes include the IP header.
type Counts struct{ Bytes, Packets uint64 }

// Sighting is what the kernel has seen of a connection since it was last asked.
type Sighting struct {
	Tuple
	// Sent is in the order of Ends.
	Sent  [2]Sent
	Start time.Time
	// Fresh is set if the connection is new or had been idle. Unanswered is a TCP handshake that was refused or ignored.
	Fresh, Unanswered bool
}

// reopened reports whether a handshake has made this another connection than any that had the tuple before.
func (s *Sighting) reopened() bool { return s.Fresh && (s.Sent[0].Opened || s.Sent[1].Opened) }

// Sent is one end's part of a sighting.
type Sent struct {
	Counts
	// ArrivedOn is the index of the interface by which the packets entered the host, or zero.
	ArrivedOn int
	// First is set on the end that was heard first, and Opened on the one that a TCP handshake shows to be the caller.
	First, Opened bool
	// Owner is set on the end that began, if the kernel saw its socket made.
	Owner Owner
}
