package transport

import (
	"context"

	"github.com/svcmap/svcmap/messages"
)

// incoming is a request from its first chunk until the last chunk of its reply is queued.
type incoming struct {
	assembly
	cancel context.CancelFunc // nil until the request is complete
	// unwanted counts ticks since the asker last showed interest. Its cancellation may have been lost.
	unwanted int
}

func (l *link) onRequest(envelope *messages.Envelope) {
	id := envelope.GetId()
	in := l.serving[id]
	if in == nil {
		in = &incoming{}
		l.serving[id] = in
	}
	in.unwanted = 0
	if complete, err := in.add(envelope); err != nil {
		l.abandon(id)
	} else if complete {
		ctx, cancel := context.WithCancel(l.ctx)
		go l.serve(ctx, id, in.payload)
		*in = incoming{cancel: cancel}
	}
}

func (l *link) serve(ctx context.Context, id uint64, request []byte) {
	l.sendChunks(ctx, messages.EnvelopeType_ENVELOPE_TYPE_REPLY, id, l.transport.config.Serve(ctx, request))
	l.lock.Lock()
	defer l.lock.Unlock()
	l.abandon(id)
}

func (l *link) abandon(id uint64) {
	if in := l.serving[id]; in != nil && in.cancel != nil {
		in.cancel()
	}
	delete(l.serving, id)
}

func (l *link) onPing(envelope *messages.Envelope) {
	pong := &messages.Envelope{Type: messages.EnvelopeType_ENVELOPE_TYPE_PONG}
	for _, id := range envelope.GetIds() {
		if in := l.serving[id]; in != nil && in.cancel != nil {
			in.unwanted = 0
		} else {
			pong.Ids = append(pong.Ids, id)
		}
	}
	l.sendSoon(pong)
}
