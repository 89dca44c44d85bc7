package spans

import (
	"context"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// ExpireDetail deletes the lane's spans of a period, from the store and from Parquet. Their edges stay, and a summary.
func (p *pairer) ExpireDetail(ctx context.Context, turn *messages.Turn, span topology.Range) error {
	p.Forget() // the index leads to the blocks that go
	env := p.env
	shard := p.at.Shard
	from := span.From.Start().UnixMicro()
	to := span.To.Start().UnixMicro()
	first := layout.SpanKeys(shard, uint32(traces.BucketAt(from)))
	lists := sinks.Range{From: first.Key, To: layout.SpanKeys(shard, uint32(traces.BucketAt(to))).Key}
	numbers := map[uint32]bool{}
	err := first.Scan(ctx, env.Store, lists, func(entry sinks.Entry) error {
		traces.DecodeKeys(entry.Value).Blocks(numbers)
		return nil
	})
	if err != nil {
		return err
	}
	if env.Blobs != nil && len(numbers) > 0 {
		limited, cancel := context.WithTimeout(ctx, blocks.ColdTimeout)
		defer cancel()
		if err := Archive(env).Expire(limited, shard, slices.Max(slices.Collect(maps.Keys(numbers))), from, to); err != nil {
			return err
		}
	}
	if err := summarise(ctx, env, turn, shard, span.From.Period(), slices.Sorted(maps.Keys(numbers))); err != nil {
		return err
	}
	writes := []*messages.Write{first.Delete(lists)}
	for number := range numbers {
		writes = append(writes, layout.SpanBlock(shard, number).Put(nil))
	}
	return persistence.Write(ctx, env, turn, writes...)
}
