package persistence

import (
	"context"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/messages"
)

// Stage hands writes to the actors of their partitions. They are durable after the round's next Flush.
// A round must write each key at most once.
func Stage(ctx context.Context, env *actors.Env, round uint64, writes ...*messages.Write) error {
	var stages [layout.Partitions]*messages.Stage
	var calls []cluster.Call
	for _, write := range writes {
		if len(write.Key) == 0 {
			continue
		}
		if stages[write.Partition] == nil {
			stages[write.Partition] = &messages.Stage{Round: round}
			calls = append(calls, cluster.Call{Identity: layout.ID(int(write.Partition)), Message: stages[write.Partition]})
		}
		stages[write.Partition].Writes = append(stages[write.Partition].Writes, write)
	}
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, calls)
	return err
}

// Flush returns once every partition has written what was staged.
func Flush(ctx context.Context, env *actors.Env, flush *messages.Flush) error {
	partitions := make([]string, layout.Partitions)
	for i := range partitions {
		partitions[i] = layout.ID(i)
	}
	_, err := actors.AskAll[*messages.Done](ctx, env, Name, actors.Each(partitions, flush))
	return err
}
