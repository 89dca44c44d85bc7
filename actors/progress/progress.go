// Package progress is the actor through which the settler reaches each member.
package progress

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/messages"
)

const name = "progress"

var errForgot = fmt.Errorf("%w: its actors were dropped during the round", cluster.ErrUnavailable)

// Kind returns the kind. A reset drops the activations of the kinds that are given.
func Kind(env *actors.Env, caches ...cluster.Kind) cluster.Kind {
	return cluster.Kind{Name: name, Mailbox: 16, New: func(string) cluster.Grain { return &listener{env: env, caches: caches} }}
}

// Announce tells every member.
func Announce(ctx context.Context, env *actors.Env, progress *messages.Progress) error {
	return askEach(ctx, env, progress)
}

// Intact fails if a member has dropped its actors, and what they had staged, since the last reset. That can happen
// unseen by the settler's member: a join that is undone at once brings the same view back.
func Intact(ctx context.Context, env *actors.Env) error {
	return askEach(ctx, env, &messages.CheckIntact{})
}

func askEach(ctx context.Context, env *actors.Env, message proto.Message) error {
	for _, result := range env.Member.AskMembers(ctx, name, message) {
		if result.Err != nil {
			return fmt.Errorf("member %s: %w", result.Member, result.Err)
		}
	}
	return nil
}

type listener struct {
	env    *actors.Env
	caches []cluster.Kind
	// wasReset is false in an activation that has replaced the one which heard the last reset.
	wasReset bool
}

func (l *listener) Handle(_ context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.Progress:
		l.hear(m)
	case *messages.CheckIntact:
		if !l.wasReset {
			return nil, errForgot
		}
	default:
		return nil, actors.Unexpected(message)
	}
	return &messages.Done{}, nil
}

func (l *listener) hear(progress *messages.Progress) {
	l.env.Progress.Hear(progress)
	if progress.ResetCaches {
		l.wasReset = true
		for _, kind := range l.caches {
			l.env.Member.Drop(kind.Name)
		}
	}
}
