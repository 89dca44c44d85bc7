package ledger

import (
	"net/netip"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// neither stands for an end's index where there is no evidence.
const neither = -1

// warmUp is how long after the start the first UDP packet heard may well answer one that was missed.
const warmUp = 5 * time.Second

// opener returns the index of the end that opened a connection.
func (l *Ledger) opener(s *Sighting, h *Host) int {
	switch {
	case s.Protocol == UDP:
		return udpOpener(s, h, s.Start.Before(l.started.Add(warmUp)))
	case s.Sent[0].Opened == s.Sent[1].Opened:
		return tcpOpener(s, h)
	case s.Sent[0].Opened:
		return 0
	}
	return 1
}

// tcpOpener judges a connection whose handshake was not seen.
func tcpOpener(s *Sighting, h *Host) int {
	opener := neither
	for i, end := range s.Ends {
		if !h.holds(end.Addr()) {
			continue
		}
		listeners := h.Sockets(TCP)
		if _, listens := listeners.at(end); listens {
			return 1 - i
		}
		// On any other port, a server may have stopped listening and still be finishing its calls.
		if listeners != nil && h.ephemeral(end) {
			opener = i
		}
	}
	return opener
}

// udpOpener takes the first sender for the caller, unless its packet may be a reply.
func udpOpener(s *Sighting, h *Host, early bool) int {
	first := 0
	if s.Sent[1].First {
		first = 1
	}
	from := s.Ends[first]
	to := s.Ends[1-first]
	senderCalls, senderServes := udpRole(from, h)
	receiverCalls, receiverServes := udpRole(to, h)
	switch {
	case senderCalls:
		return first
	case receiverCalls, senderServes && portClass(from) < portClass(to):
		return 1 - first
	case portClass(from) > portClass(to), receiverServes && from.Port() != to.Port():
		return first
	case portClass(from) < portClass(to), early:
		return neither
	}
	return first
}

// udpRole reads an end's socket, if it is on this machine. An unconnected one on an ephemeral port could be either.
func udpRole(end netip.AddrPort, h *Host) (calls, serves bool) {
	if !h.holds(end.Addr()) {
		return false, false
	}
	bound, open := h.Sockets(UDP).at(end)
	return bound && !open && h.ephemeral(end), open && !h.ephemeral(end)
}

// portClass is higher for ports that callers are likelier to use.
func portClass(end netip.AddrPort) int {
	switch {
	case end.Port() < topology.FirstUnprivilegedPort:
		return 0
	case end.Port() < topology.FirstEphemeralPort:
		return 1
	}
	return 2
}
