package transport

import (
	"time"

	"github.com/svcmap/svcmap/messages"
)

// Time is counted in ticks, so that a pause of this process does not count against the peer.
const (
	patienceTicks = 6
	unwantedTicks = 4 * patienceTicks
	unusedTicks   = 200 * patienceTicks
	// maxPingIDs keeps a ping within the size of a chunk.
	maxPingIDs = chunkSize / 10
)

// Contact is how a peer has been answering.
type Contact int

// The kinds of Contact.
const (
	// Untried is a peer that has neither answered nor had the time to.
	Untried Contact = iota
	Answering
	// Late is a peer that has not answered for half of the patience.
	Late
	Silent
)

// health is what has happened since the peer last answered.
type health struct {
	answered   bool // it has done so at all
	expecting  bool // something was sent that needs an answer
	unanswered int  // ticks spent expecting
	quiet      int  // ticks since anything came from it
}

func (h health) silent() bool { return h.unanswered > patienceTicks }

func (h health) contact() Contact {
	switch {
	case h.silent():
		return Silent
	case h.unanswered > patienceTicks/2:
		return Late
	case h.answered:
		return Answering
	default:
		return Untried
	}
}

// hear takes only replies and pongs for answers. A peer's own requests and pings come on another connection, and go on
// arriving when nothing gets through to it.
func (h *health) hear(envelopeType messages.EnvelopeType) {
	h.quiet = 0
	if envelopeType == messages.EnvelopeType_ENVELOPE_TYPE_REPLY ||
		envelopeType == messages.EnvelopeType_ENVELOPE_TYPE_PONG {
		*h = health{answered: true}
	}
}

// Probe returns how a peer has been answering, and has it pinged until it answers again. It does not wait.
func (t *Transport) Probe(address string) Contact {
	l := t.link(address)
	if l == nil {
		return Untried
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	l.health.expecting = true
	return l.health.contact()
}

// watch pings while anything is awaited, and goes on pinging a silent peer to learn when it is back.
func (l *link) watch() {
	ticker := time.NewTicker(l.transport.config.Patience / patienceTicks)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		switch h := l.tick(); {
		case h.quiet > unusedTicks: // A drained member is in no view, so nothing else would end its link.
			l.transport.disconnect(l.address)
		case h.silent():
			l.failAll(errSilent)
		}
	}
}

func (l *link) tick() health {
	l.lock.Lock()
	defer l.lock.Unlock()
	for id, in := range l.serving {
		in.unwanted++
		if in.unwanted > unwantedTicks {
			l.abandon(id)
		}
	}
	l.health.quiet++
	if l.health.expecting || len(l.asking) > 0 {
		l.health.expecting = true
		l.health.unanswered++
		l.ping()
	}
	if l.health.expecting && !l.health.silent() {
		l.health.quiet = 0 // The link is in use.
	}
	return l.health
}

func (l *link) ping() {
	var ids []uint64
	for id, o := range l.asking {
		if !o.queued {
			continue
		}
		if ids = append(ids, id); len(ids) == maxPingIDs {
			l.sendSoon(&messages.Envelope{Type: messages.EnvelopeType_ENVELOPE_TYPE_PING, Ids: ids})
			ids = nil
		}
	}
	l.sendSoon(&messages.Envelope{Type: messages.EnvelopeType_ENVELOPE_TYPE_PING, Ids: ids})
}
