package spans

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// blocksAtOnce bounds the memory of reading stored spans back.
const blocksAtOnce = 32

// pairer adds spans to one shard. It holds none between rounds, only the index that finds them in the store.
type pairer struct {
	env   *actors.Env
	at    *messages.WindowShard
	state *messages.SpanShard
	index *index
	// summaries holds those of the periods that the last merge touched, and nil where no span has expired.
	summaries map[topology.Period]*traces.Summary
}

func loadPairer(ctx context.Context, env *actors.Env, at *messages.WindowShard) (*pairer, error) {
	p := &pairer{env: env, at: at, state: &messages.SpanShard{}, index: newIndex(env, at.Shard)}
	return p, layout.State(at).Read(ctx, env.Store, p.state)
}

// merge adds the round's segments once: the stored state carries the number of the round.
func (p *pairer) merge(ctx context.Context, m *messages.Merge) error {
	switch {
	case m.Round == p.state.Round:
		return nil
	case m.Round < p.state.Round:
		return shard.ErrOvertaken
	}
	parts, err := shard.ReadParts(ctx, p.env, p.at, m.Segments)
	if err != nil {
		return err
	}
	merge, err := traces.NewMerge(parts)
	if err != nil {
		return err
	}
	if err := p.screen(ctx, m.Round, merge); err != nil {
		return err
	}
	if err := p.recall(ctx, merge); err != nil {
		return err
	}
	writes, err := p.record(ctx, m.Round, merge.Finish(p.state.NextBlock))
	if err != nil {
		return err
	}
	// They go to one partition in one message, and so are written together or not at all.
	return persistence.Stage(ctx, p.env, m.Round, writes...)
}

// screen keeps the spans that were counted before they expired from counting again.
func (p *pairer) screen(ctx context.Context, round uint64, merge *traces.Merge) (err error) {
	needed := map[topology.Period]*traces.Summary{}
	for _, period := range merge.Periods() {
		summary, known := p.summaries[period]
		if !known {
			if summary, err = readSummary(ctx, p.env, round, p.at.Shard, period); err != nil {
				return err
			}
		}
		needed[period] = summary
	}
	p.summaries = needed
	merge.Screen(needed)
	return nil
}

func (p *pairer) recall(ctx context.Context, merge *traces.Merge) error {
	numbers, err := p.index.find(ctx, merge)
	if err != nil {
		return err
	}
	return readBlocks(ctx, p.env, p.at.Shard, numbers, merge.Recall)
}

func readBlocks(ctx context.Context, env *actors.Env, shard uint32, numbers []uint32, visit func([]byte) error) error {
	home := layout.State(layout.Pairer(shard))
	for some := range slices.Chunk(numbers, blocksAtOnce) {
		keys := make([][]byte, len(some))
		for i, number := range some {
			keys[i] = layout.SpanBlock(shard, number).Key
		}
		blocks, err := env.Store.Get(ctx, home.Namespace, layout.ID(home.Partition), keys...)
		if err != nil {
			return fmt.Errorf("read spans: %w", err)
		}
		for _, block := range blocks {
			if err := visit(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pairer) record(ctx context.Context, round uint64, merged *traces.Merged) (writes []*messages.Write, err error) {
	p.state = &messages.SpanShard{Round: round, NextBlock: merged.NextBlock}
	for bucket, run := range merged.Runs {
		p.index.add(bucket, run.Keys)
		writes = append(writes, layout.SpanKeysOfRound(p.at.Shard, uint32(bucket), round).Put(run.Keys.Encode()))
		for number, block := range run.Blocks {
			writes = append(writes, layout.SpanBlock(p.at.Shard, number).Put(block))
		}
	}
	for _, w := range slices.Sorted(maps.Keys(merged.Changes)) {
		totals, err := readTotals(ctx, p.env, p.at.Shard, w)
		if err != nil {
			return nil, err
		}
		totals.Apply(merged.Changes[w])
		write, err := layout.SpanTotals(p.at.Shard, w).Encode(&messages.SpanTotals{
			Calls: totals.Calls.Block(), Spans: totals.Spans, Unpaired: totals.Unpaired, Uncertain: totals.Uncertain,
		})
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
		p.state.Windows = append(p.state.Windows, uint32(w))
	}
	// A paused activation may have read totals that already hold this round, or a later one.
	if err := p.checkUnchanged(ctx, round); err != nil {
		return nil, err
	}
	write, err := layout.State(p.at).Encode(p.state)
	return append(writes, write), err
}

func (p *pairer) checkUnchanged(ctx context.Context, round uint64) error {
	stored := &messages.SpanShard{}
	if err := layout.State(p.at).Read(ctx, p.env.Store, stored); err != nil || stored.Round < round {
		return err
	}
	return shard.ErrOvertaken
}
