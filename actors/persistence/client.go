package persistence

import (
	"context"
	"fmt"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Write returns once the writes are durable. Those to one partition of one namespace are written together or not at
// all. After an error the lane must begin a new epoch, because they may still be on their way.
func Write(ctx context.Context, env *actors.Env, turn *messages.Turn, writes ...*messages.Write) error {
	return WriteAs(ctx, env, turn, messages.Commit_PLAIN, writes...)
}

// WriteAs is Write in another mode.
func WriteAs(
	ctx context.Context, env *actors.Env, turn *messages.Turn, mode messages.Commit_Mode, writes ...*messages.Write,
) error {
	type place struct {
		namespace string
		partition uint32
	}
	commits := map[place]*messages.Commit{}
	var calls []cluster.Call
	for _, write := range writes {
		if len(write.Key) == 0 {
			continue
		}
		at := place{write.Namespace, write.Partition}
		commit := commits[at]
		if commit == nil {
			commit = &messages.Commit{Turn: turn, Mode: mode}
			commits[at] = commit
			calls = append(calls, call(at.namespace, int(at.partition), commit))
		}
		commit.Writes = append(commit.Writes, write)
	}
	return send(ctx, env, calls)
}

// Claim returns once no earlier epoch of the lane can write to these namespaces.
func Claim(ctx context.Context, env *actors.Env, turn *messages.Turn, namespaces ...string) error {
	var calls []cluster.Call
	for _, namespace := range namespaces {
		for partition := range layout.Partitions {
			calls = append(calls, call(namespace, partition, &messages.Commit{Turn: turn}))
		}
	}
	// There are so many that a store which fails now and then would seldom take them all at once.
	for {
		var failed []cluster.Call
		for i, result := range env.Member.AskAll(ctx, Name, calls) {
			if result.Err != nil {
				failed = append(failed, calls[i])
			}
		}
		if len(failed) == 0 || len(failed) == len(calls) {
			return send(ctx, env, failed)
		}
		calls = failed
	}
}

// Reserve is Claim for one partition. It must come before the reads on which a write in the mode UNLESS_CHANGED rests.
func Reserve(ctx context.Context, env *actors.Env, turn *messages.Turn, partition int, namespaces ...string) error {
	var calls []cluster.Call
	for _, namespace := range namespaces {
		calls = append(calls, call(namespace, partition, &messages.Commit{Turn: turn, Mode: messages.Commit_RESERVE}))
	}
	return send(ctx, env, calls)
}

func call(namespace string, partition int, commit *messages.Commit) cluster.Call {
	return cluster.Call{Identity: fmt.Sprint(namespace, "/", partition), Message: commit}
}

func send(ctx context.Context, env *actors.Env, calls []cluster.Call) error {
	if len(calls) == 0 {
		return nil
	}
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, calls)
	return err
}
