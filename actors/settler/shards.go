package settler

import (
	"context"
	"runtime"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/messages"
)

// askShards sends each shard its message. It keeps the cores of the cluster busy without holding the work of every
// window in memory at once.
func askShards[T proto.Message](ctx context.Context, env *actors.Env, shards []*messages.WindowShard, message func(*messages.WindowShard) proto.Message) ([]T, error) {
	var places [calls.Layers][]int
	for i, at := range shards {
		places[at.Layer] = append(places[at.Layer], i)
	}
	replies := make([]T, len(shards))
	for layer, all := range places {
		for some := range slices.Chunk(all, max(len(env.Member.View().Members), 1)*runtime.GOMAXPROCS(0)*env.Shards) {
			asked := make([]cluster.Call, len(some))
			for n, i := range some {
				asked[n] = shard.Call(shards[i], message(shards[i]))
			}
			answers, err := actors.AskAll[T](ctx, env, shard.KindName(calls.Layer(layer)), asked)
			if err != nil {
				return nil, err
			}
			for n, i := range some {
				replies[i] = answers[n]
			}
		}
	}
	return replies, nil
}
