package cluster

import (
	"context"
	"runtime"
	"sync/atomic"

	"google.golang.org/protobuf/proto"
)

// minInFlight is how many handlers of one batch may block at once, on a machine with no more cores than that.
const minInFlight = 16

// batch is a set of calls to this member's activations of one kind.
//
// Workers take the calls in turn. A worker runs an idle actor itself, with no hand-over, and leaves a letter with a
// busy one. The sender runs no handler, so it can always give up.
type batch struct {
	ctx     context.Context // for the handlers
	epoch   *epoch
	host    *host
	letters []letter
	results []Result
	// informing is set if nobody waits for the answers.
	informing bool

	next       atomic.Int64
	unanswered atomic.Int64
	done       chan struct{}
}

// letter is one call on its way through a mailbox.
type letter struct {
	batch    *batch
	identity string
	message  proto.Message
	index    int32
	answered atomic.Bool // the result is written, and no longer changes
}

func (l *letter) result() *Result { return &l.batch.results[l.index] }

func (m *Member) askLocal(ctx context.Context, e *epoch, kind string, calls []Call) []Result {
	h := m.hosts[kind]
	if h == nil {
		return failAll(len(calls), unknownKind(kind))
	}
	if len(calls) == 0 || ctx.Err() != nil {
		return failAll(len(calls), ctx.Err())
	}
	handlers, cancel := e.bound(ctx)
	defer cancel()
	b := newBatch(handlers, e, h, calls)
	go b.work(min(len(calls), max(minInFlight, runtime.GOMAXPROCS(0))))
	select {
	case <-b.done:
		return b.results
	case <-ctx.Done():
	case <-handlers.Done():
	}
	return b.resultsSoFar(e.whyEnded(ctx))
}

func newBatch(ctx context.Context, e *epoch, h *host, calls []Call) *batch {
	b := &batch{
		ctx: ctx, epoch: e, host: h,
		letters: make([]letter, len(calls)),
		results: make([]Result, len(calls)),
		done:    make(chan struct{}),
	}
	for i, call := range calls {
		l := &b.letters[i]
		l.batch = b
		l.identity = call.Identity
		l.message = call.Message
		l.index = int32(i)
	}
	b.unanswered.Store(int64(len(calls)))
	return b
}

// work starts the next worker before it runs anything. So workers multiply only as fast as cores fall free: at once
// when handlers block, and hardly at all when they are quick.
func (b *batch) work(workers int) {
	s := newShift(b.host)
	answered := 0
	for b.ctx.Err() == nil {
		i := int(b.next.Add(1)) - 1
		if i >= len(b.letters) {
			break
		}
		if workers > 1 {
			go b.work(workers - 1)
			workers = 1
		}
		if b.host.deliver(&b.letters[i], &s) {
			answered++
		}
	}
	s.report()
	b.count(answered)
}

func (b *batch) count(answered int) {
	if answered > 0 && b.unanswered.Add(-int64(answered)) == 0 {
		close(b.done)
	}
}

// resultsSoFar makes a copy, because handlers may still be writing.
func (b *batch) resultsSoFar(err error) []Result {
	results := failAll(len(b.letters), err)
	for i := range b.letters {
		if b.letters[i].answered.Load() {
			results[i] = b.results[i]
		}
	}
	return results
}
