// Package status is the actor through which an operator reaches each member.
package status

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name. It is asked with AskMembers.
const Name = "status"

// Kind returns the kind. Neither function may wait for the store or for actors, which may be what is wrong.
func Kind(env *actors.Env, describe func() (*messages.MemberStatus, error), beginDrain func()) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 16, New: func(string) cluster.Grain { return &reporter{env, describe, beginDrain} }}
}

type reporter struct {
	env        *actors.Env
	describe   func() (*messages.MemberStatus, error)
	beginDrain func()
}

func (r *reporter) Handle(_ context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.GetMemberStatus:
		return r.describe()
	case *messages.DrainMember:
		if m.Address == r.env.Member.View().Self {
			r.beginDrain()
		}
		return &messages.Done{}, nil
	default:
		return nil, actors.Unexpected(message)
	}
}
