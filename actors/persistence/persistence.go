// Package persistence is the actor that batches, throttles and fences the writes to one partition of the store.
package persistence

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Name is the kind's name.
const Name = "persistence"

// fullBatch is how many staged bytes are written without waiting for a flush, which holds the senders back.
const fullBatch = 512 << 10

var errOvertaken = errors.New("a later round has written here")

// Kind returns the kind. Its identity is a partition. It is never passivated, because it holds staged writes.
func Kind(env *actors.Env) cluster.Kind {
	throttle := rate.NewLimiter(rate.Inf, 0)
	if env.WriteRate > 0 {
		throttle = rate.NewLimiter(rate.Limit(env.WriteRate), max(env.WriteRate/4, 1))
	}
	return cluster.Kind{Name: Name, Mailbox: 32, New: func(id string) cluster.Grain {
		return &partition{env: env, id: id, throttle: throttle, fences: map[string][]byte{}}
	}}
}

type partition struct {
	env      *actors.Env
	id       string
	throttle *rate.Limiter
	round    uint64
	staged   []*messages.Write
	bytes    int
	memos    []*messages.Write
	// fences caches the stored fence of each namespace.
	fences map[string][]byte
}

func (p *partition) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.Stage:
		return &messages.Done{}, p.stage(ctx, m)
	case *messages.Flush:
		if err := p.enter(m.Round); err != nil {
			return nil, err
		}
		if m.Memos {
			p.staged = append(p.staged, p.memos...)
			p.memos = nil
		}
		return &messages.Done{}, p.flush(ctx)
	default:
		return nil, actors.Unexpected(message)
	}
}

// enter drops what an earlier round left staged. That can only be from an actor whose round went on without it.
func (p *partition) enter(round uint64) error {
	if round < p.round {
		return errOvertaken
	}
	if round > p.round {
		p.round = round
		p.staged = nil
		p.memos = nil
		p.bytes = 0
	}
	return nil
}

func (p *partition) stage(ctx context.Context, m *messages.Stage) error {
	if err := p.enter(m.Round); err != nil {
		return err
	}
	for _, write := range m.Writes {
		if write.Memo {
			p.memos = append(p.memos, write)
			continue
		}
		p.staged = append(p.staged, write)
		p.bytes += len(write.Key) + len(write.Value)
	}
	if p.bytes < fullBatch && !m.AtOnce {
		return nil
	}
	return p.flush(ctx)
}

func (p *partition) flush(ctx context.Context) error {
	for len(p.staged) > 0 {
		namespace := p.staged[0].Namespace
		if err := p.write(ctx, namespace); err != nil {
			clear(p.fences)
			return fmt.Errorf("write %s: %w", namespace, err)
		}
		p.staged = slices.DeleteFunc(p.staged, func(w *messages.Write) bool { return w.Namespace == namespace })
	}
	p.staged = nil
	p.bytes = 0
	return nil
}

// write stores the staged writes of one namespace, unless a later round has been there. That keeps a member that was
// paused or cut off from undoing newer work.
func (p *partition) write(ctx context.Context, namespace string) error {
	stored, err := p.fence(ctx, namespace)
	if err != nil {
		return err
	}
	fence := binary.BigEndian.AppendUint64(nil, p.round)
	if string(stored) > string(fence) {
		return errOvertaken
	}
	batch := sinks.Batch{
		ID: p.id, If: []sinks.Entry{{Key: layout.Fence(), Value: stored}},
		Puts: append(make([]sinks.Entry, 0, len(p.staged)+1), sinks.Entry{Key: layout.Fence(), Value: fence}),
	}
	bytes := 0
	for _, write := range p.staged {
		switch {
		case write.Namespace != namespace:
			continue
		case write.Until != nil:
			batch.Deletes = append(batch.Deletes, sinks.Range{From: write.Key, To: write.Until})
		case len(write.Value) == 0:
			batch.Deletes = append(batch.Deletes, sinks.Only(write.Key))
		default:
			batch.Puts = append(batch.Puts, sinks.Entry{Key: write.Key, Value: write.Value})
		}
		bytes += len(write.Key) + len(write.Value)
	}
	if err := p.wait(ctx, bytes); err != nil {
		return err
	}
	p.env.Metrics.WriteBatches.Observe(float64(len(batch.Puts) + len(batch.Deletes)))
	p.fences[namespace] = fence
	return p.env.Store.Write(ctx, namespace, batch)
}

func (p *partition) fence(ctx context.Context, namespace string) ([]byte, error) {
	if fence, cached := p.fences[namespace]; cached {
		return fence, nil
	}
	values, err := p.env.Store.Get(ctx, namespace, p.id, layout.Fence())
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

func (p *partition) wait(ctx context.Context, bytes int) error {
	if p.throttle.Limit() == rate.Inf {
		return nil
	}
	began := time.Now()
	defer func() { p.env.Metrics.HeldBack.WithLabelValues(Name).Add(time.Since(began).Seconds()) }()
	for ; bytes > 0; bytes -= p.throttle.Burst() {
		if err := p.throttle.WaitN(ctx, min(bytes, p.throttle.Burst())); err != nil {
			return err
		}
	}
	return nil
}
