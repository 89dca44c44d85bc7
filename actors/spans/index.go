package spans

import (
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// idleBuckets is how many buckets stay cached beyond those that the last round needed.
const idleBuckets = 16

// index caches, within a budget, which blocks hold the traces of each bucket. The lists of a bucket that does not fit
// are read from the store whenever it is needed, which is slower and gives the same answer.
type index struct {
	store   sinks.Store
	shard   uint32
	budget  int
	buckets map[traces.Bucket]*traces.Index
}

func newIndex(env *actors.Env, shard uint32) *index {
	members := max(len(env.Member.View().Members), 1)
	perMember := (stage.Lanes(env.Shards) + members - 1) / members
	return &index{store: env.Store, shard: shard, budget: env.Memory / 8 / perMember, buckets: map[traces.Bucket]*traces.Index{}}
}

// find lists the blocks that may hold the traces of a merge.
func (x *index) find(ctx context.Context, merge *traces.Merge) ([]uint32, error) {
	needed := merge.Buckets()
	blocks := map[uint32]bool{}
	if x.bytes() > x.budget/2 || len(x.buckets) > len(needed)+idleBuckets {
		maps.DeleteFunc(x.buckets, func(bucket traces.Bucket, _ *traces.Index) bool {
			_, found := slices.BinarySearch(needed, bucket)
			return !found
		})
	}
	for _, bucket := range slices.Backward(needed) {
		if cached := x.buckets[bucket]; cached != nil {
			for _, keys := range *cached {
				merge.Find(keys, blocks)
			}
		} else if err := x.load(ctx, bucket, func(keys traces.Keys) { merge.Find(keys, blocks) }); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(blocks)), nil
}

func (x *index) load(ctx context.Context, bucket traces.Bucket, visit func(traces.Keys)) error {
	lists := &traces.Index{}
	room := x.budget - x.bytes()
	at := layout.SpanKeys(x.shard, uint32(bucket))
	err := at.Scan(ctx, x.store, sinks.Prefix(at.Key), func(entry sinks.Entry) error {
		keys := traces.DecodeKeys(entry.Value)
		visit(keys)
		if room >= 0 {
			room -= len(entry.Value)
			lists.Add(keys)
		}
		return nil
	})
	if err == nil && room >= 0 {
		x.buckets[bucket] = lists
	}
	return err
}

// add notes a run that is about to be stored. The oldest buckets make room for it.
func (x *index) add(bucket traces.Bucket, keys traces.Keys) {
	if cached := x.buckets[bucket]; cached != nil {
		cached.Add(keys)
	}
	for len(x.buckets) > 0 && x.bytes() > x.budget {
		delete(x.buckets, slices.Min(slices.Collect(maps.Keys(x.buckets))))
	}
}

func (x *index) bytes() (bytes int) {
	for _, cached := range x.buckets {
		bytes += cached.Bytes()
	}
	return bytes
}
