// Package keeper is the actor that looks after one partition of history: it compacts, rolls up, hands off and expires.
package keeper

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "keeper"

// Kind returns the kind. Its identity is a partition. It keeps nothing between chores, and each can be done again.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 4, Idle: time.Minute, New: func(id string) cluster.Grain { return &keeper{env, id} }}
}

type keeper struct {
	env *actors.Env
	id  string
}

// chore is the work on one message.
type chore struct {
	*messages.Chore
	env       *actors.Env
	layer     calls.Layer
	partition int
	span      topology.Span
}

func (k *keeper) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	m, ok := message.(*messages.Chore)
	partition, err := strconv.Atoi(k.id)
	if !ok || err != nil || m.Layer >= calls.Layers || m.Level >= rollup.Levels {
		return nil, actors.Unexpected(message)
	}
	c := &chore{m, k.env, calls.Layer(m.Layer), partition, topology.Span{From: topology.Window(m.Start), To: topology.Window(m.End)}}
	done := &messages.Chored{}
	switch m.Task {
	case messages.Chore_FOLD:
		done.Next, err = c.fold(ctx)
	case messages.Chore_PACK:
		err = c.pack(ctx)
	case messages.Chore_HAND_OFF:
		err = c.handOff(ctx)
	case messages.Chore_EXPIRE:
		err = c.expire(ctx)
	default:
		err = actors.Unexpected(message)
	}
	return done, err
}

// claim must come before the reads on which a write rests. Else a keeper that was paused in an earlier round could
// write between the two.
func (c *chore) claim(ctx context.Context, namespaces ...string) error {
	return persistence.Claim(ctx, c.env, c.Round, c.partition, namespaces...)
}

func (c *chore) write(ctx context.Context, writes ...*messages.Write) error {
	return persistence.Write(ctx, c.env, c.Round, writes...)
}

func (c *chore) handOff(ctx context.Context) error {
	if err := c.claim(ctx, layout.Sheets(c.layer, c.partition).Namespace, layout.Windows); err != nil {
		return err
	}
	move := blocks.HandOff{Layer: c.layer, Period: c.span.From.Period(), Partition: c.partition, Round: c.Round}
	return move.Run(ctx, c.env.Blocks, func(writes ...*messages.Write) error { return c.write(ctx, writes...) })
}

func (c *chore) expire(ctx context.Context) error {
	var writes []*messages.Write
	for _, keys := range layout.Expiring(c.layer, rollup.Level(c.Level), c.partition, c.env.Shards) {
		writes = append(writes, keys.Delete(c.span))
	}
	return c.write(ctx, writes...)
}
