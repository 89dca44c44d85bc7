// Package doorbell is the actor through which each member hears that there is news. What it is told only saves a wait:
// the member also finds its work by looking at the inboxes.
package doorbell

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/messages"
)

const (
	name = "doorbell"
	// patience keeps a member that does not answer from holding up the sender.
	patience = time.Second
)

// Kind returns the kind. The function is called for each Ring, and must not wait.
func Kind(env *actors.Env, rung func(*messages.Ring)) cluster.Kind {
	return cluster.Kind{Name: name, Mailbox: 64, New: func(string) cluster.Grain { return &doorbell{env, rung} }}
}

// Tell gives a Ring or an Enriched to every member that can be reached.
func Tell(ctx context.Context, env *actors.Env, news proto.Message) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	env.Member.AskMembers(ctx, name, news)
}

type doorbell struct {
	env  *actors.Env
	rung func(*messages.Ring)
}

func (d *doorbell) Handle(_ context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.Ring:
		d.rung(m)
	case *messages.Enriched:
		d.env.Progress.Hear(func(next *actors.Report) { next.Enriched = m.Nodes })
	default:
		return nil, actors.Unexpected(message)
	}
	return &messages.Done{}, nil
}
