package metrics

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
)

const (
	streamType = "text/event-stream"
	// storedID starts a stored position, which may not be empty though an id may.
	storedID = "id:"
	// Events are committed when the first has waited this long, or when they take this many bytes.
	commitDelay, commitSize = 250 * time.Millisecond, 1 << 20
	// silence is how long a stream may send nothing before it is taken for dead.
	silence = 2 * time.Minute
	// The pause before connecting again doubles with each attempt that brings no event.
	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
)

// Follow reads a stream of Server-Sent Events whenever this member is the one to, until the context ends.
func (r *Receiver) Follow(ctx context.Context, stream Remote) {
	f := &follower{
		Receiver: r, stream: stream, claim: fmt.Sprintf("sse/%.16x", sha256.Sum256([]byte(stream.identity))),
		failures: complaints{logger: r.env.Logger.With("stream", stream.shown)},
		pauses:   backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2},
	}
	f.unsound = f.failures
	for ctx.Err() == nil {
		if !r.owns(stream) {
			pause.For(ctx, firstPause)
			continue
		}
		f.failures.note(ctx, "a stream of metrics broke off; connecting again", f.follow(ctx))
		pause.For(ctx, max(f.pauses.NextBackOff(), min(f.parser.Retry, longestPause)))
	}
}

type follower struct {
	*Receiver
	stream            Remote
	claim             string
	failures, unsound complaints
	pauses            backoff.ExponentialBackOff
	parser            decode.Stream
	events            decode.Events

	// mutex is held to read events, and to commit them.
	mutex     sync.Mutex
	collector *ipc.Collector
	stored    []byte
}

// follow reads one connection, from the stored position.
func (f *follower) follow(parent context.Context) error {
	changed := f.env.Member.ViewChanged()
	claimed, err := f.source.Claimed(parent, f.claim, f.claim)
	if err != nil {
		return err
	}
	f.stored, f.collector = claimed[0], f.collect(f.stream.shown)
	f.parser = decode.Stream{ID: string(bytes.TrimPrefix(f.stored, []byte(storedID))), Retry: f.parser.Retry}

	ctx, cancel := context.WithCancelCause(parent)
	var ticker sync.WaitGroup
	ticker.Go(func() { cancel(f.commitRegularly(parent, ctx.Done(), changed)) })
	watchdog := time.AfterFunc(silence, func() { cancel(fmt.Errorf("nothing came for %s", silence)) })
	err = f.read(ctx, func() { watchdog.Reset(silence) })
	watchdog.Stop()
	cancel(err)
	ticker.Wait()
	if err := f.flush(parent); err != nil {
		return err
	}
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// commitRegularly returns nil when the connection is done, or the membership has changed.
func (f *follower) commitRegularly(ctx context.Context, done, changed <-chan struct{}) error {
	for {
		select {
		case <-done:
			return nil
		case <-changed:
			return nil
		case <-time.After(commitDelay):
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
	}
}

func (f *follower) read(ctx context.Context, alive func()) error {
	header := http.Header{"Accept": {streamType}, "Cache-Control": {"no-cache"}}
	if f.parser.ID != "" {
		header.Set("Last-Event-ID", f.parser.ID)
	}
	response, err := f.stream.get(ctx, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType != streamType {
		return fmt.Errorf("the Content-Type is %q, not %s", mediaType, streamType)
	}
	for block := make([]byte, 256<<10); err == nil; alive() {
		var n int
		if n, err = response.Body.Read(block); f.take(block[:n]) >= commitSize {
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// take returns the size of what waits to be committed.
func (f *follower) take(block []byte) int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.collector == nil {
		return 0
	}
	f.collector.Now = f.env.Now().UnixNano()
	f.collector.Earliest = f.env.History.Earliest(calls.IPC)
	f.parser.Feed(block, func(data []byte, err error) {
		f.pauses.Reset()
		if err != nil {
			f.collector.Malformed(err)
		} else {
			f.events.Read(data, f.stream.labels, f.collector)
		}
	})
	return f.collector.Size()
}

// flush stores the events so far with the id of the last, and then waits for credit, which holds the stream back.
// After a failure nothing more is stored, since the position would pass what was lost.
func (f *follower) flush(ctx context.Context) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.collector == nil {
		return nil
	}
	claims := source.Claims{Group: f.claim}
	position := []byte(storedID + f.parser.ID)
	if !bytes.Equal(position, f.stored) {
		claims.Changes = []source.Claim{{Name: f.claim, Before: f.stored, After: position}}
	}
	records, err := f.commit(ctx, f.collector, "sse", claims)
	if err != nil {
		f.collector = nil
		return err
	}
	f.stored = position
	if records.Read > 0 {
		f.failures.note(ctx, "", nil)
		if _, err := invalid(records); err != nil {
			f.unsound.note(ctx, "a stream has invalid samples", errors.Unwrap(err))
		}
	}
	return f.source.AwaitCredit(ctx)
}
