package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
)

// proofLimit bounds a proof whose witness answers pings, but whose store does not answer.
const proofLimit = 10 * time.Second

// SharedStore is the store that all members must have in common. It is safe for concurrent use.
type SharedStore interface {
	// ID is the same for every user of the store, wherever that moves. A copy of the store may have it too.
	ID() string
	// WithMark calls check while the store holds the mark.
	WithMark(ctx context.Context, mark string, check func() error) error
	HasMark(ctx context.Context, mark string) (bool, error)
	// UsedBy reports whether members that announce no ID use the store. Ask reaches their actors.
	UsedBy(ctx context.Context, ask AskFunc) (bool, error)
}

// AskFunc is Member.Ask for a cluster that this member has not joined.
type AskFunc func(ctx context.Context, kind, identity string, message proto.Message) (proto.Message, error)

func (m *Member) sharedStore() SharedStore {
	if m.config.Network == nil {
		return nil
	}
	return m.config.Network.Store
}

// sharesStoreWith asks a member to read what this one has just written. Neither a URL nor a stored name could tell
// a second way to one database from a copy of it.
func (m *Member) sharesStoreWith(ctx context.Context, address string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, proofLimit)
	defer cancel()
	mark := rand.Text()
	var reply messages.EnvelopeReply
	err := m.sharedStore().WithMark(ctx, mark, func() error {
		payload, err := marshalPayload(&messages.EnvelopeRequest{Mark: mark})
		if err != nil {
			return err
		}
		if payload, err = m.transport.Request(ctx, address, payload); err != nil {
			return err
		}
		if err := proto.Unmarshal(payload, &reply); err != nil {
			return fmt.Errorf("decode a member's reply: %w", err)
		}
		return decodeError(reply.GetFailure())
	})
	return reply.GetHasMark(), err
}

// witness is the other end of sharesStoreWith.
func (m *Member) witness(ctx context.Context, mark string) *messages.EnvelopeReply {
	store := m.sharedStore()
	if store == nil {
		return &messages.EnvelopeReply{Failure: encodeValue(Result{Err: errors.New("this member has no shared store")})}
	}
	found, err := store.HasMark(ctx, mark)
	if err != nil {
		return &messages.EnvelopeReply{Failure: encodeValue(Result{Err: err})}
	}
	return &messages.EnvelopeReply{HasMark: found}
}

// sharesStoreWithUnannounced speaks to members that know of no marks, under the view that they have.
func (m *Member) sharesStoreWithUnannounced(ctx context.Context, members protocluster.Members) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, proofLimit)
	defer cancel()
	view := View{ID: protocluster.TopologyHash(members)}
	for _, member := range members {
		view.Members = append(view.Members, member.Address())
	}
	slices.Sort(view.Members)
	theirs := newEpoch(view, newLease())
	defer theirs.lease.revoke()
	ask := func(ctx context.Context, kind, identity string, message proto.Message) (proto.Message, error) {
		owner := view.Members[theirs.placement.owner(kind, identity)]
		results, err := m.askRemote(ctx, theirs, owner, kind, []Call{{Identity: identity, Message: message}})
		if err != nil {
			return nil, err
		}
		return results[0].Reply, results[0].Err
	}
	return m.sharedStore().UsedBy(ctx, ask)
}
