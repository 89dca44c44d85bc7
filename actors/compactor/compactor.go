// Package compactor is the actor that looks after one partition of history: it compacts, rolls up, hands off and expires.
package compactor

import (
	"context"
	"fmt"
	"path"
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
const Name = "compactor"

// Kind returns the kind. Its identity is a layer and a partition, and it lives beside that partition's persistence
// actors. It keeps nothing between steps, and each can be done again.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 4, Idle: time.Minute,
		New:    func(identity string) cluster.Grain { return &compactor{env, partitionOf(identity)} },
		Beside: func(identity string) (string, string) { return persistence.Place(partitionOf(identity)) },
	}
}

// Calls gives a step to each compactor of its layer.
func Calls(m *messages.Step) []cluster.Call {
	all := make([]cluster.Call, layout.Partitions)
	for partition := range all {
		all[partition] = cluster.Call{Identity: fmt.Sprint(calls.Layer(m.Layer), "/", partition), Message: m}
	}
	return all
}

func partitionOf(identity string) int {
	partition, _ := strconv.Atoi(path.Base(identity)) // only Calls makes one
	return partition
}

type compactor struct {
	env       *actors.Env
	partition int
}

// step is the work on one message.
type step struct {
	*messages.Step
	*compactor
	layer calls.Layer
	span  topology.Range
}

func (own *compactor) Handle(ctx context.Context, message proto.Message) (_ proto.Message, err error) {
	m, ok := message.(*messages.Step)
	if !ok || m.Turn == nil || m.Layer >= calls.Layers || m.Level >= rollup.Levels {
		return nil, actors.Unexpected(message)
	}
	c := &step{m, own, calls.Layer(m.Layer), topology.Range{From: topology.Window(m.Start), To: topology.Window(m.End)}}
	done := &messages.Stepped{}
	switch m.Task {
	case messages.Step_FOLD:
		done.Next, err = c.fold(ctx)
	case messages.Step_PACK:
		err = c.pack(ctx)
	case messages.Step_HAND_OFF:
		err = c.handOff(ctx)
	case messages.Step_EXPIRE:
		err = c.expire(ctx)
	default:
		err = actors.Unexpected(message)
	}
	return done, err
}

// reserve must come before the reads on which a write rests. It shuts out a compactor that was paused, and has the
// partition note what the lanes write meanwhile.
func (c *step) reserve(ctx context.Context, namespaces ...string) error {
	return persistence.Reserve(ctx, c.env, c.Turn, c.partition, namespaces...)
}

// replace fails if a lane has written, since the reservation, any key that would be deleted.
func (c *step) replace(ctx context.Context, writes ...*messages.Write) error {
	return persistence.WriteAs(ctx, c.env, c.Turn, messages.Commit_UNLESS_CHANGED, writes...)
}

func (c *step) handOff(ctx context.Context) error {
	namespaces := []string{layout.Sheets(c.layer, c.partition).Namespace}
	if c.layer == calls.Network {
		namespaces = append(namespaces, layout.Windows)
	}
	if err := c.reserve(ctx, namespaces...); err != nil {
		return err
	}
	move := blocks.HandOff{Layer: c.layer, Period: c.span.From.Period(), Partition: c.partition, Round: c.Turn.Round}
	return move.Run(ctx, c.env.Blocks, func(writes ...*messages.Write) error { return c.replace(ctx, writes...) })
}

func (c *step) expire(ctx context.Context) error {
	var writes []*messages.Write
	for _, keys := range layout.Expiring(c.layer, rollup.Level(c.Level), c.partition, c.env.Shards) {
		writes = append(writes, keys.Delete(c.span))
	}
	return persistence.WriteAs(ctx, c.env, c.Turn, messages.Commit_EXPIRE, writes...)
}
