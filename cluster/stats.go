package cluster

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

// KindStats describes one kind on this member.
type KindStats struct {
	Kind        string
	Activations int
	// MailboxDepth is how many messages wait in mailboxes, and HeldSenders how many more wait for room in one.
	MailboxDepth, HeldSenders int
	// Weight is the sum over Weighted activations.
	Weight int
	// Handled counts messages since the start.
	Handled uint64
	// BusySeconds is the time spent handling them, including waits for the store and for other actors.
	BusySeconds float64
	// HeldBackSeconds is the time that messages have waited for room in a mailbox.
	HeldBackSeconds float64
}

type counters struct {
	activations, queued, held atomic.Int64
	handled                   atomic.Uint64
	busy, heldBack            atomic.Int64 // nanoseconds
}

// Stats returns this member's figures, sorted by kind.
func (m *Member) Stats() []KindStats {
	stats := make([]KindStats, 0, len(m.hosts))
	for _, kind := range slices.Sorted(maps.Keys(m.hosts)) {
		h := m.hosts[kind]
		stats = append(stats, KindStats{
			Kind:            kind,
			Activations:     int(h.activations.Load()),
			MailboxDepth:    int(h.queued.Load()),
			HeldSenders:     int(h.held.Load()),
			Weight:          h.weight.Held(),
			Handled:         h.handled.Load(),
			BusySeconds:     time.Duration(h.busy.Load()).Seconds(),
			HeldBackSeconds: time.Duration(h.heldBack.Load()).Seconds(),
		})
	}
	return stats
}

// shift is one goroutine's run of messages. It reads the clock once for each, and seldom touches shared counters.
type shift struct {
	host          *host
	now, reported time.Duration
	handled       uint64
}

func newShift(h *host) shift {
	now := clock()
	return shift{host: h, now: now, reported: now}
}

func (s *shift) count() {
	s.now = clock()
	s.handled++
	if s.now-s.reported > time.Millisecond {
		s.report()
	}
}

func (s *shift) report() {
	if s.handled > 0 {
		s.host.handled.Add(s.handled)
		s.host.busy.Add(int64(s.now - s.reported))
		s.handled = 0
		s.reported = s.now
	}
}
