// Package cluster runs virtual actors on Proto.Actor, embedded or over Consul membership. It knows no topology.
package cluster

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
)

// Grain is one activation of a virtual actor. It handles one message at a time.
//
// Its state is only a cache of the store: an activation is dropped when it is idle, when it panics, and whenever the
// membership changes. Messages and replies may be shared with the sender, so nobody changes one once it is sent.
type Grain interface {
	// Handle may ask other kinds, as long as no chain of asks leads back to its own. Its context ends with the
	// sender's deadline, or when the membership changes.
	Handle(ctx context.Context, message proto.Message) (proto.Message, error)
}

// Weighted is a Grain that draws on the member's memory. The least recently used give it back. Its methods run between messages.
type Weighted interface {
	// Weight estimates the bytes that the activation holds.
	Weight() int
}

// Shrinking is a Weighted grain that can give up the bulk of its weight. It is asked to before any is passivated for
// room.
type Shrinking interface {
	// Shrink drops what is cheapest to load again for its weight.
	Shrink()
}

// Gathering is a Grain that takes all its waiting messages at once, as for a group commit. Handle is never called.
type Gathering interface {
	// HandleAll returns a result for each message, in order. Its context ends only when the membership changes.
	HandleAll(ctx context.Context, all []proto.Message) []Result
}

// Kind describes a type of virtual actor.
type Kind struct {
	Name string
	// New builds an activation. It does no I/O.
	New func(identity string) Grain
	// Mailbox is how many messages may wait for one activation. Further senders are held back.
	Mailbox int
	// Idle is how long an activation may go without a message before it is passivated. Zero means for ever.
	Idle time.Duration
	// Budget, unless zero, limits the kind's total Weight on one member even where the member has more memory.
	Budget int
	// Beside, if set, names the actor on whose member this one lives, so that messages between the two stay local.
	Beside func(identity string) (kind, itsIdentity string)
}

// Call is a message for the actor with this identity.
type Call struct {
	Identity string
	Message  proto.Message
}

// Result is the outcome of one Call.
type Result struct {
	Reply proto.Message
	Err   error
}
