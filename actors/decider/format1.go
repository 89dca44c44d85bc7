package decider

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/base/squeeze"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// upgrader turns the evidence of format 1 into that of the deciders, when a period is first needed. Most never are.
type upgrader struct {
	env *actors.Env
	// busy keeps a member's deciders from all doing the same work at once.
	busy sync.Mutex
}

// upgrade returns once a decider has a stamp for the period, unless format 1 left nothing of it.
func (u *upgrader) upgrade(ctx context.Context, p topology.Period, stampAt layout.Location) error {
	if due, err := u.due(ctx, p, stampAt); err != nil || !due {
		return err
	}
	u.busy.Lock()
	defer u.busy.Unlock()
	if due, err := u.due(ctx, p, stampAt); err != nil || !due {
		return err
	}
	var periods []decide.Format1
	for _, near := range p.Around() {
		stored := decide.Format1{Period: near, Clues: &messages.Clues{}, Unnamed: &messages.Unnamed{}}
		if err := layout.Format1Clues(near).Read(ctx, u.env.Store, stored.Clues); err != nil {
			return err
		}
		if err := layout.Format1Unnamed(near).Read(ctx, u.env.Store, stored.Unnamed); err != nil {
			return err
		}
		periods = append(periods, stored)
	}
	deciders, err := decide.FromFormat1(periods, shardsOf(u.env), u.env.Shards)
	if err != nil {
		return err
	}
	return u.store(ctx, p, deciders)
}

func (u *upgrader) due(ctx context.Context, p topology.Period, stampAt layout.Location) (bool, error) {
	if stamp, err := stampAt.Get(ctx, u.env.Store); err != nil || stamp != nil {
		return false, err
	}
	clues, err := layout.Format1Clues(p).Get(ctx, u.env.Store)
	return clues != nil, err
}

// store gives each decider its facts, unless it has a stamp: another member has then been here first.
func (u *upgrader) store(ctx context.Context, p topology.Period, deciders *decide.Local) error {
	const atOnce = 8
	var writes errgroup.Group
	writes.SetLimit(atOnce)
	for question := range decide.Questions {
		for shard := range shardsOf(u.env) {
			at := identity{question, shard}.stampAt(p)
			batch := sinks.Batch{ID: layout.ID(at.Partition), If: []sinks.Entry{{Key: at.Key}}}
			var log period
			log.restamp(&batch, at)
			for entry := range deciders.Shard(question, shard).Packed(p) {
				log.add(&batch, at, entry, squeeze.Compress)
			}
			writes.Go(func() error {
				if err := u.env.Store.Write(ctx, at.Namespace, batch); !errors.Is(err, sinks.ErrConflict) {
					return err
				}
				return nil
			})
		}
	}
	return writes.Wait()
}
