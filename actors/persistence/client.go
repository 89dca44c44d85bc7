package persistence

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Stage hands writes to the actors of their partitions. They are durable after the round's next Flush.
// A round must write each key at most once.
func Stage(ctx context.Context, env *actors.Env, round uint64, writes ...*messages.Write) error {
	return stage(ctx, env, round, false, writes)
}

// Write returns once the writes are durable. Those to one partition of one namespace are written together or not at all.
func Write(ctx context.Context, env *actors.Env, round uint64, writes ...*messages.Write) error {
	return stage(ctx, env, round, true, writes)
}

// Claim returns once no earlier round can write to a partition of these namespaces.
func Claim(ctx context.Context, env *actors.Env, round uint64, partition int, namespaces ...string) error {
	var writes []*messages.Write
	for _, namespace := range namespaces {
		// Every write moves the fence, and this one does no more, since deletes come before puts.
		writes = append(writes, layout.Location{Namespace: namespace, Partition: partition, Key: layout.Fence()}.Put(nil))
	}
	return Write(ctx, env, round, writes...)
}

func stage(ctx context.Context, env *actors.Env, round uint64, atOnce bool, writes []*messages.Write) error {
	var stages [layout.Partitions]*messages.Stage
	var calls []cluster.Call
	for _, write := range writes {
		if len(write.Key) == 0 {
			continue
		}
		if stages[write.Partition] == nil {
			stages[write.Partition] = &messages.Stage{Round: round, AtOnce: atOnce}
			calls = append(calls, cluster.Call{Identity: layout.ID(int(write.Partition)), Message: stages[write.Partition]})
		}
		stages[write.Partition].Writes = append(stages[write.Partition].Writes, write)
	}
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, calls)
	return err
}

// Flush returns once every partition has written what was staged.
func Flush(ctx context.Context, env *actors.Env, flush *messages.Flush) error {
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, actors.Each(Partitions(), flush))
	return err
}

// Partitions lists the identities of the actors that there is one of for each partition.
func Partitions() []string {
	partitions := make([]string, layout.Partitions)
	for i := range partitions {
		partitions[i] = layout.ID(i)
	}
	return partitions
}
