// Package notes is an example of a new kind of actor: it keeps the notes that people leave on a service.
package notes

import (
	"context"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/sinks"
)

// Name is the kind's name, and its namespace in the store.
const Name = "notes"

// Kind returns the kind. Its identity is a service's id.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 16, Idle: time.Minute, New: func(service string) cluster.Grain {
		return &board{store: env.Store, service: service}
	}}
}

// Add returns once the note is durable. After an error, it may or may not have been added.
func Add(ctx context.Context, env *actors.Env, service, note string) error {
	_, err := env.Member.Ask(ctx, Name, service, wrapperspb.String(note))
	return err
}

// List returns a service's notes, the oldest first.
func List(ctx context.Context, env *actors.Env, service string) ([]string, error) {
	reply, err := cluster.Reply[*wrapperspb.BytesValue](env.Member.Ask(ctx, Name, service, &emptypb.Empty{}))
	if err != nil {
		return nil, err
	}
	return decode(reply.Value)
}

func decode(stored []byte) (notes []string, err error) {
	if len(stored) > 0 {
		err = json.Unmarshal(stored, &notes)
	}
	return notes, err
}

// board handles one message at a time, so it needs no lock. It may be dropped between any two.
type board struct {
	store   sinks.Store
	service string
	// stored is a copy of the store's value, while loaded is set.
	stored []byte
	loaded bool
}

func (b *board) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	if err := b.load(ctx); err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *wrapperspb.StringValue:
		return &emptypb.Empty{}, b.add(ctx, m.Value)
	case *emptypb.Empty:
		return wrapperspb.Bytes(b.stored), nil
	default:
		return nil, actors.Unexpected(message)
	}
}

func (b *board) load(ctx context.Context) error {
	if b.loaded {
		return nil
	}
	values, err := b.store.Get(ctx, Name, b.service, []byte(Name))
	if err == nil {
		b.stored = values[0]
		b.loaded = true
	}
	return err
}

// add writes conditionally, because for a moment during a change of membership another member may hold this actor too.
func (b *board) add(ctx context.Context, note string) error {
	notes, err := decode(b.stored)
	if err != nil {
		return err
	}
	next, err := json.Marshal(append(notes, note))
	if err != nil {
		return err
	}
	err = b.store.Write(ctx, Name, sinks.Batch{
		ID: b.service, If: []sinks.Entry{{Key: []byte(Name), Value: b.stored}}, Puts: []sinks.Entry{{Key: []byte(Name), Value: next}},
	})
	b.stored = next
	b.loaded = err == nil // after a failure, only the store knows
	return err
}
