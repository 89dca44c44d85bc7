// Package persistence is the actor that batches, throttles and fences the writes to one partition of one namespace.
// It commits for all its waiting senders at once, and answers only then.
package persistence

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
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

// Follower keeps caches on this member in step with a partition. Its methods must not wait.
type Follower interface {
	// Written is called once writes are durable, and before their sender is answered.
	Written(namespace string, writes []*messages.Write)
	// Forget is called when the partition may have changed in ways that Written has not told.
	Forget(namespace string, partition int)
}

// Place is for Kind.Beside: it names where the actors of a partition live, whatever their namespace.
func Place(partition int) (kind, identity string) { return Name, layout.ID(partition) }

// Kind returns the kind. Its identity is a namespace and a partition.
func Kind(env *actors.Env, follower Follower) cluster.Kind {
	throttle := rate.NewLimiter(rate.Inf, 0)
	if env.WriteRate > 0 {
		throttle = rate.NewLimiter(rate.Limit(env.WriteRate), max(env.WriteRate/4, 1))
	}
	return cluster.Kind{
		Name: Name, Mailbox: 32,
		New: func(identity string) cluster.Grain {
			namespace, number := parse(identity)
			return &partition{env: env, follower: follower, throttle: throttle, namespace: namespace, number: number}
		},
		Beside: func(identity string) (string, string) {
			_, number := parse(identity)
			return Place(number)
		},
	}
}

func parse(identity string) (namespace string, number int) {
	namespace, digits, _ := strings.Cut(identity, "/")
	number, _ = strconv.Atoi(digits)
	return namespace, number
}

type partition struct {
	env       *actors.Env
	follower  Follower
	throttle  *rate.Limiter
	namespace string
	number    int
	// fence is nil until it is read, and again after a failed write.
	fence       *fence
	reservation *reservation
}

func (p *partition) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	result := p.HandleAll(ctx, []proto.Message{message})[0]
	return result.Reply, result.Err
}

func (p *partition) HandleAll(ctx context.Context, all []proto.Message) []cluster.Result {
	results, err := p.try(ctx, all)
	// A round makes many commits and starts again if one fails, so on a store that fails now and then it would seldom end.
	// The stamp keeps the first try from landing after the second.
	if err != nil && !errors.Is(err, sinks.ErrConflict) && ctx.Err() == nil {
		results, _ = p.try(ctx, all)
	}
	return results
}

func (p *partition) try(ctx context.Context, all []proto.Message) ([]cluster.Result, error) {
	results := make([]cluster.Result, len(all))
	err := p.commit(ctx, all, results)
	if err != nil {
		p.fence = nil
		p.reservation = nil
		err = fmt.Errorf("write %s: %w", p.namespace, err)
	}
	for i := range results {
		if results[i].Err == nil {
			results[i] = cluster.Result{Reply: &messages.Done{}, Err: err}
		}
	}
	return results, err
}

// commit writes what it admits in one batch, and notes in the results what it refuses.
func (p *partition) commit(ctx context.Context, all []proto.Message, results []cluster.Result) (err error) {
	forget := p.fence == nil // another activation, or a write that seemed to fail, may have been here
	if p.fence == nil {
		if p.fence, err = readFence(ctx, p.env.Store, p.namespace, layout.ID(p.number)); err != nil {
			return err
		}
	}
	var writes []*messages.Write
	for i, message := range all {
		commit, err := p.admit(message)
		if err != nil {
			results[i].Err = err
			continue
		}
		writes = append(writes, commit.Writes...)
		forget = forget || commit.Mode == messages.Commit_EXPIRE
	}
	if err := p.write(ctx, writes); err != nil {
		return err
	}
	if forget {
		p.follower.Forget(p.namespace, p.number)
	} else {
		p.follower.Written(p.namespace, writes)
	}
	return nil
}

func (p *partition) admit(message proto.Message) (*messages.Commit, error) {
	commit, ok := message.(*messages.Commit)
	if !ok || commit.Turn == nil {
		return nil, actors.Unexpected(message)
	}
	if err := p.fence.admit(commit.Turn); err != nil {
		return nil, err
	}
	switch commit.Mode {
	case messages.Commit_RESERVE:
		p.reservation = &reservation{}
	case messages.Commit_UNLESS_CHANGED:
		held := p.reservation
		p.reservation = nil
		if !held.allows(commit.Writes) {
			return nil, errChanged
		}
	default:
		p.reservation = p.reservation.note(commit.Writes)
	}
	return commit, nil
}

func (p *partition) write(ctx context.Context, writes []*messages.Write) error {
	batch := sinks.Batch{ID: layout.ID(p.number), Puts: make([]sinks.Entry, 0, len(writes)+2)}
	bytes := 0
	for _, write := range writes {
		if keys, deletes := deleted(write); deletes {
			batch.Deletes = append(batch.Deletes, keys)
		} else {
			batch.Puts = append(batch.Puts, sinks.Entry{Key: write.Key, Value: write.Value})
		}
		bytes += len(write.Key) + len(write.Value)
	}
	if err := p.fence.guard(&batch); err != nil {
		return err
	}
	if err := p.wait(ctx, bytes); err != nil {
		return err
	}
	p.env.Metrics.WriteBatches.Observe(float64(len(writes)))
	return p.env.Store.Write(ctx, p.namespace, batch)
}

func deleted(write *messages.Write) (keys sinks.Range, deletes bool) {
	switch {
	case write.Until != nil:
		return sinks.Range{From: write.Key, To: write.Until}, true
	case len(write.Value) == 0:
		return sinks.Only(write.Key), true
	}
	return sinks.Range{}, false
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
