package spans

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// blocksAtOnce bounds the memory of reading stored spans back.
const blocksAtOnce = 8

// pairer is the core of a lane of traces. It holds no span between rounds, only the index that finds them in the store.
// A span counts once however often it is merged.
type pairer struct {
	env *actors.Env
	at  *messages.WindowShard
	// state is nil until it is read.
	state *messages.SpanShard
	index *index
	// summaries holds those of the periods that the last merge touched, and nil where no span has expired.
	summaries map[topology.Period]*traces.Summary
	// recent holds the totals that the last merge stored for windows of the present, which the next will change again.
	recent map[topology.Window]*storedTotals
}

func newPairer(env *actors.Env, own layout.Lane) *pairer {
	at := layout.Pairer(uint32(own.Shard()))
	return &pairer{env: env, at: at, index: newIndex(env, at.Shard)}
}

func (p *pairer) Bytes() int {
	bytes := p.index.bytes()
	for _, totals := range p.recent {
		bytes += totals.bytes()
	}
	return bytes
}

func (p *pairer) Forget() {
	clear(p.index.buckets)
	p.summaries = nil
	p.recent = nil
}

func (p *pairer) load(ctx context.Context) error {
	if p.state != nil {
		return nil
	}
	p.state = &messages.SpanShard{}
	return layout.State(p.at).Read(ctx, p.env.Store, p.state)
}

// Merge is given one window, since spans cross windows and all their parts go by the first.
func (p *pairer) Merge(ctx context.Context, merges []*messages.Merge) ([]topology.Window, error) {
	turn := merges[0].Turn
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	parts, err := inbox.ReadParts(ctx, p.env.Store, merges[0])
	if err != nil {
		return nil, err
	}
	merge, err := traces.NewMerge(parts)
	if err != nil {
		return nil, err
	}
	merge.OnlyEdges = p.env.OnlyEdges
	if err := p.screen(ctx, turn, merge); err != nil {
		return nil, err
	}
	if err := p.recall(ctx, merge); err != nil {
		return nil, err
	}
	writes, recent, err := p.record(ctx, turn.Round, merge.Finish(p.state.NextBlock))
	if err != nil {
		return nil, err
	}
	// They go to one partition, and so are written together or not at all.
	if err := persistence.Write(ctx, p.env, turn, writes...); err != nil {
		return p.changed(), err
	}
	p.recent = recent
	return p.changed(), nil
}

// Recover returns the windows that the round changed, since merging its spans again will change none.
func (p *pairer) Recover(
	ctx context.Context, _ *messages.Turn, round uint64, _ []topology.Window,
) ([]topology.Window, error) {
	if err := p.load(ctx); err != nil || p.state.Round != round {
		return nil, err
	}
	return p.changed(), nil
}

func (p *pairer) changed() []topology.Window {
	windows := make([]topology.Window, len(p.state.Windows))
	for i, w := range p.state.Windows {
		windows[i] = topology.Window(w)
	}
	return windows
}

// screen keeps the spans that were counted before they expired from counting again.
func (p *pairer) screen(ctx context.Context, turn *messages.Turn, merge *traces.Merge) (err error) {
	needed := map[topology.Period]*traces.Summary{}
	for _, period := range merge.Periods() {
		summary, known := p.summaries[period]
		if !known {
			if summary, err = readSummary(ctx, p.env, turn, p.at.Shard, period); err != nil {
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

// record also returns the totals that may be kept once the writes have succeeded. Until then none are.
func (p *pairer) record(
	ctx context.Context, round uint64, merged *traces.Merged,
) (writes []*messages.Write, recent map[topology.Window]*storedTotals, err error) {
	defer func() { p.recent = nil }()
	recent = map[topology.Window]*storedTotals{}
	p.state = &messages.SpanShard{Round: round, NextBlock: merged.NextBlock}
	for bucket, run := range merged.Runs {
		p.index.add(bucket, run.Keys)
		writes = append(writes, layout.InRound(layout.SpanKeys(p.at.Shard, uint32(bucket)), round).Put(run.Keys.Encode()))
		for number, block := range run.Blocks {
			writes = append(writes, layout.SpanBlock(p.at.Shard, number).Put(block))
		}
	}
	for _, w := range slices.Sorted(maps.Keys(merged.Changes)) {
		totals, err := p.totalsOf(ctx, w)
		if err != nil {
			return nil, nil, err
		}
		stored, err := totals.apply(layout.SpanTotals(p.at.Shard, w), round, merged.Changes[w])
		if err != nil {
			return nil, nil, err
		}
		if p.env.Now().Sub(w.Start()).Abs() < present {
			recent[w] = totals
		}
		writes = append(writes, stored...)
		p.state.Windows = append(p.state.Windows, uint32(w))
	}
	write, err := layout.State(p.at).Encode(p.state)
	return append(writes, write), recent, err
}
