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

// Kind returns the kind. A reset drops the activations of the kinds that are given.
func Kind(env *actors.Env, caches ...cluster.Kind) cluster.Kind {
	return cluster.Kind{Name: name, Mailbox: 16, New: func(string) cluster.Grain { return &listener{env: env, caches: caches} }}
}

// Announce tells every member.
func Announce(ctx context.Context, env *actors.Env, progress *messages.Progress) error {
	for _, result := range env.Member.AskMembers(ctx, name, progress) {
		if result.Err != nil {
			return fmt.Errorf("member %s: %w", result.Member, result.Err)
		}
	}
	return nil
}

type listener struct {
	env    *actors.Env
	caches []cluster.Kind
}

func (l *listener) Handle(_ context.Context, message proto.Message) (proto.Message, error) {
	progress, ok := message.(*messages.Progress)
	if !ok {
		return nil, actors.Unexpected(message)
	}
	l.env.Progress.Hear(progress)
	if progress.ResetCaches {
		for _, kind := range l.caches {
			l.env.Member.Drop(kind.Name)
		}
	}
	return &messages.Done{}, nil
}
