package transport

import (
	"context"

	"github.com/svcmap/svcmap/messages"
)

// outgoing is a request that awaits its reply.
type outgoing struct {
	assembly
	queued bool // every chunk is ahead of any later ping
	fail   context.CancelCauseFunc
	reply  chan []byte
}

func (l *link) request(ctx context.Context, id uint64, payload []byte) ([]byte, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	o := &outgoing{fail: fail, reply: make(chan []byte, 1)}
	if err := l.begin(id, o); err != nil {
		return nil, l.unavailable(err)
	}
	l.sendChunks(ctx, messages.EnvelopeType_ENVELOPE_TYPE_REQUEST, id, payload)
	l.lock.Lock()
	o.queued = true
	l.lock.Unlock()

	select {
	case reply := <-o.reply:
		return reply, nil
	case <-ctx.Done():
	}
	l.lock.Lock()
	delete(l.asking, id)
	l.lock.Unlock()
	l.sendSoon(&messages.Envelope{Type: messages.EnvelopeType_ENVELOPE_TYPE_CANCEL, Id: id})
	return nil, context.Cause(ctx)
}

func (l *link) begin(id uint64, o *outgoing) error {
	l.lock.Lock()
	defer l.lock.Unlock()
	switch {
	case l.ctx.Err() != nil:
		return errLeft
	case l.health.silent():
		return errSilent
	}
	l.asking[id] = o
	l.health.expecting = true
	return nil
}

func (l *link) onReply(envelope *messages.Envelope) {
	o := l.asking[envelope.GetId()]
	if o == nil {
		return
	}
	if complete, err := o.add(envelope); err != nil {
		o.fail(l.unavailable(err))
	} else if complete {
		delete(l.asking, envelope.GetId())
		o.reply <- o.payload
	}
}

// onPong fails requests that the peer has finished or never saw. Their replies would have come before the pong.
func (l *link) onPong(envelope *messages.Envelope) {
	for _, id := range envelope.GetIds() {
		if o := l.asking[id]; o != nil {
			o.fail(l.unavailable(errLost))
		}
	}
}

func (l *link) failAll(cause error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	for _, o := range l.asking {
		o.fail(l.unavailable(cause))
	}
}
