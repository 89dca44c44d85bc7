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
	// Fresh is set if the connection is new or had been idle.
	Fresh bool
	// Failure is set for a TCP handshake that made no connection.
	Failure Failure
}

// Failure says how a handshake failed, or is zero.
type Failure uint8

// The failures.
const (
	Refused Failure = 1 + iota
	TimedOut
)

// The size of a TCP packet with timestamps and no data, over IPv4 and IPv6. One that accepts a connection is larger.
const (
	bareSegment4 = 52
	bareSegment6 = 72
)

// livesAt reports whether a program at one end has spoken. A kernel acknowledges and resets for one that hangs or has died.
func (s *Sighting) livesAt(end uint8) bool {
	sent := &s.Sent[end]
	switch {
	case s.Protocol != TCP, s.Fresh && s.Sent[1-end].Opened:
		return sent.Packets > 0
	case s.Ends[end].Addr().Is4():
		return sent.Bytes > bareSegment4*sent.Packets
	}
	return sent.Bytes > bareSegment6*sent.Packets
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
