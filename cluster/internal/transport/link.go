package transport

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/svcmap/svcmap/messages"
)

const (
	// chunkSize times writerBatch stays under gRPC's limit of 4 MiB, above which a whole batch is lost.
	chunkSize   = 128 << 10
	writerBatch = 24
	// credits is how many envelopes may wait for one peer. The library's queue has no bound of its own.
	credits = 128
)

var (
	errLeft   = errors.New("it left the cluster")
	errSilent = errors.New("it does not answer")
	errLost   = errors.New("a message was lost with a connection")
)

// link is all the traffic with one peer, in both directions. Envelopes keep their order, but any may be lost.
type link struct {
	transport *Transport
	address   string
	credit    chan struct{} // holds a token for each queued envelope
	ctx       context.Context
	close     context.CancelFunc

	lock    sync.Mutex
	asking  map[uint64]*outgoing
	serving map[uint64]*incoming
	health  health
}

func newLink(t *Transport, address string) *link {
	l := &link{
		transport: t,
		address:   address,
		credit:    make(chan struct{}, credits),
		asking:    map[uint64]*outgoing{},
		serving:   map[uint64]*incoming{},
	}
	l.ctx, l.close = context.WithCancel(context.Background())
	return l
}

func (l *link) unavailable(cause error) error {
	return fmt.Errorf("%w: member %s: %s", ErrUnavailable, l.address, cause.Error())
}

// send waits for credit, and reports whether the envelope was queued.
func (l *link) send(ctx context.Context, envelope *messages.Envelope) bool {
	if ctx.Err() != nil || l.ctx.Err() != nil {
		return false
	}
	select {
	case l.credit <- struct{}{}:
	case <-ctx.Done():
		return false
	case <-l.ctx.Done():
		return false
	}
	envelope.From = l.transport.Address()
	l.transport.remote.SendMessage(actor.NewPID(l.address, Gateway), nil, envelope, nil, 0)
	return true
}

// sendSoon is for envelopes whose loss does no harm.
func (l *link) sendSoon(envelope *messages.Envelope) {
	go func() {
		ctx, cancel := context.WithTimeout(l.ctx, l.transport.config.Patience)
		defer cancel()
		l.send(ctx, envelope)
	}()
}

// sendChunks takes credit for one chunk at a time, so that small messages pass between those of a large one.
func (l *link) sendChunks(ctx context.Context, envelopeType messages.EnvelopeType, id uint64, payload []byte) {
	size := uint64(len(payload))
	for offset := uint64(0); offset == 0 || offset < size; offset += chunkSize {
		chunk := payload[offset:min(offset+chunkSize, size)]
		if !l.send(ctx, &messages.Envelope{Type: envelopeType, Id: id, Size: size, Offset: offset, Chunk: chunk}) {
			return
		}
	}
}

func (l *link) returnCredit(envelopes int) {
	for range envelopes {
		select {
		case <-l.credit:
		default: // The envelopes were queued by an earlier link to this address.
			return
		}
	}
}

func (l *link) receive(envelope *messages.Envelope) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.health.hear(envelope.GetType())
	switch envelope.GetType() {
	case messages.EnvelopeType_ENVELOPE_TYPE_REQUEST:
		l.onRequest(envelope)
	case messages.EnvelopeType_ENVELOPE_TYPE_REPLY:
		l.onReply(envelope)
	case messages.EnvelopeType_ENVELOPE_TYPE_CANCEL:
		l.abandon(envelope.GetId())
	case messages.EnvelopeType_ENVELOPE_TYPE_PING:
		l.onPing(envelope)
	case messages.EnvelopeType_ENVELOPE_TYPE_PONG:
		l.onPong(envelope)
	case messages.EnvelopeType_ENVELOPE_TYPE_UNSPECIFIED:
	}
}

// assembly gathers a payload's chunks.
type assembly struct {
	payload []byte
	size    uint64
}

// add returns errLost if a chunk is missing, or does not fit the others.
func (a *assembly) add(envelope *messages.Envelope) (complete bool, err error) {
	chunk := envelope.GetChunk()
	have := uint64(len(a.payload))
	if have == 0 {
		a.size = envelope.GetSize()
	}
	if envelope.GetOffset() != have || a.size > MaxPayload || have+uint64(len(chunk)) > a.size {
		return false, errLost
	}
	switch {
	case uint64(len(chunk)) == a.size:
		a.payload = chunk
	case have == 0:
		a.payload = append(make([]byte, 0, a.size), chunk...)
	default:
		a.payload = append(a.payload, chunk...)
	}
	return uint64(len(a.payload)) == a.size, nil
}
