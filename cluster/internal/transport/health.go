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

// health is what has happened since the peer was last heard.
type health struct {
	expecting  bool // something was sent that needs an answer
	unanswered int  // ticks spent expecting
	quiet      int  // all ticks
}

func (h health) silent() bool { return h.unanswered > patienceTicks }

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
