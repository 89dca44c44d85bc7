// Package ledger turns what the kernel counted into flow records: it decides who called, and undoes address
// translation. It does no I/O.
package ledger

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Ledger sums sightings by caller and callee. One goroutine uses it at a time.
type Ledger struct {
	observer, network string
	started           time.Time
	memory            memory
	sums              map[call]*sum
	// servers holds the ends to which the agent sends.
	servers map[netip.AddrPort]bool
	learned learned
}

type sum struct {
	start time.Time
	sent  [2]Counts
	// answered is set if the callee showed a sign of life.
	answered bool
}

// New returns a ledger for an agent that began to watch at the given time. It remembers at least so many connections.
func New(observer, network string, started time.Time, connections int) *Ledger {
	return &Ledger{
		observer: observer, network: network, started: started,
		memory: memory{recent: map[Tuple]leg{}, size: connections}, sums: map[call]*sum{},
		servers: map[netip.AddrPort]bool{},
	}
}

// Hide leaves out a TCP connection that the agent itself has opened.
func (l *Ledger) Hide(local, remote netip.AddrPort) {
	tuple, _ := NewTuple(TCP, local, remote)
	l.memory.put(tuple, leg{connection: &connection{hidden: true}})
}

// NoteServer takes an end at which svcmap itself is reached.
func (l *Ledger) NoteServer(end netip.AddrPort) { l.servers[end] = true }

// Add takes one reading of the kernel's counts.
func (l *Ledger) Add(sightings []Sighting, h *Host) {
	l.translate(sightings, h)
	legs := make([]leg, len(sightings))
	for i := range sightings {
		legs[i] = l.identify(&sightings[i], h)
	}
	// The caller's own leg has the first claim to be counted.
	for _, own := range []bool{true, false} {
		for i, leg := range legs {
			if leg.connection == nil || leg.hidden || (leg.number == 1) != own {
				continue
			}
			if !leg.named {
				l.name(&sightings[i], leg, h)
			}
			if !leg.inside() || leg.betweenServices() {
				l.count(&sightings[i], leg)
			}
		}
	}
	l.memory.age()
}

// identify returns the zero leg for noise.
func (l *Ledger) identify(s *Sighting, h *Host) leg {
	known, found := l.memory.get(s.Tuple)
	if found && (!s.reopened() || known.translated || known.hidden || known.repeatedBy(s)) {
		return known
	}
	if h.noise(&s.Tuple) {
		return leg{}
	}
	caller := l.opener(s, h)
	directed := caller != neither
	if !directed { // as a server will presume
		caller = slices.Index(s.Ends[:], slices.MaxFunc(s.Ends[:], func(a, b netip.AddrPort) int { return cmp.Compare(a.Port(), b.Port()) }))
	}
	seat, guest := h.seat(s, caller)
	made := leg{number: 1, caller: uint8(caller), connection: &connection{call: call{
		ends: [2]netip.AddrPort{s.Ends[caller], s.Ends[1-caller]}, protocol: s.Protocol, directed: directed,
		seat: seat, guest: guest,
	}}}
	l.memory.put(s.Tuple, made)
	return made
}

func (l *Ledger) count(s *Sighting, leg leg) {
	if leg.repeatedBy(s) {
		return
	}
	if s.Failure == TimedOut {
		leg.timedOut = s.Start
	}
	key := leg.call
	l.learned.note(&key)
	if key.inside() { // its own address would be one node at both ends
		key.ends = [2]netip.AddrPort{netip.AddrPortFrom(loopback, key.ends[0].Port()), netip.AddrPortFrom(loopback, key.ends[1].Port())}
	}
	// Without the caller's port, a service's many connections to another are one sum. Attempts are counted by record.
	key.failure = s.Failure
	if key.directed && key.failure == 0 {
		key.ends[0] = netip.AddrPortFrom(key.ends[0].Addr(), 0)
	}
	for end := range uint8(2) {
		sent := s.Sent[end^leg.caller].Counts
		if sent == (Counts{}) || leg.counted[end] != 0 && leg.counted[end] != leg.number || key.failure != 0 && end == 1 {
			continue
		}
		leg.counted[end] = leg.number
		total := l.sums[key]
		if total == nil {
			total = &sum{start: s.Start}
			l.sums[key] = total
		}
		if s.Start.Before(total.start) {
			total.start = s.Start
		}
		total.answered = total.answered || end == 1 && s.livesAt(1^leg.caller)
		total.sent[end].Bytes += sent.Bytes
		total.sent[end].Packets += sent.Packets
	}
}
