package samples

import (
	"context"
	"encoding/binary"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// BookName is the name of the kind that holds the samples. Its identity is a shard.
const BookName = "samples"

const (
	// keptRounds is how many of a book's rounds a window stays in memory without being needed.
	keptRounds = 8
	// idle outlasts any round, so that no book is read from the store while it has writes staged.
	idle = 10 * time.Minute
)

// BookKind returns the kind. It has no budget, since it needs all the live series in each round.
func BookKind(env *actors.Env) cluster.Kind {
	kind := cluster.Kind{Name: BookName, Mailbox: 8, Idle: idle, New: func(string) cluster.Grain { return &book{env: env} }}
	if env.OneRun {
		kind.Idle = 0
	}
	return kind
}

// book stores each window as a log: a block for each round, of the samples that were new in it. A repeat of a round
// finds either all of its samples new or none.
type book struct {
	env *actors.Env
	*counters.Book
	// round is the last one seen, and turn counts those seen.
	round, turn uint64
	// needed holds, for each window in memory, the last turn that needed it.
	needed map[topology.Window]uint64
	// recalled holds the same for each period whose summaries and sightings have been looked for.
	recalled map[topology.Period]uint64
}

func (b *book) Handle(ctx context.Context, message proto.Message) (reply proto.Message, err error) {
	m, ok := message.(*messages.ForWindow)
	if !ok || m.At == nil || m.Merge == nil && m.Derive == nil && m.Summarise == nil {
		return nil, actors.Unexpected(message)
	}
	round := max(m.Merge.GetRound(), m.Derive.GetRound(), m.Summarise.GetRound())
	if round < b.round {
		return nil, shard.ErrOvertaken
	}
	if m.Summarise != nil {
		return &messages.Chored{}, summarise(ctx, b.env, m.At.Shard, m.Summarise)
	}
	b.begin(round)
	if err = b.load(ctx, m.At); err == nil && m.Merge != nil {
		reply, err = b.merge(ctx, m.At, m.Merge)
	} else if err == nil {
		reply, err = b.derive(ctx, m.At)
	}
	if err != nil {
		b.Book = nil // it may be ahead of the store
	}
	return reply, err
}

func (b *book) begin(round uint64) {
	if b.Book == nil {
		b.Book = counters.New(b.env.OneRun)
		b.needed = map[topology.Window]uint64{}
		b.recalled = map[topology.Period]uint64{}
	}
	if round == b.round {
		return
	}
	b.round = round
	b.turn++
	for w, turn := range b.needed {
		if turn+keptRounds < b.turn && !b.env.OneRun {
			b.Forget(w)
			delete(b.needed, w)
		}
	}
	for p, turn := range b.recalled {
		if turn+keptRounds < b.turn {
			b.Recall(p, nil)
			b.ForgetSightings(p)
			delete(b.recalled, p)
		}
	}
}

// load reads the windows within reach of this one that are not in memory.
func (b *book) load(ctx context.Context, at *messages.WindowShard) error {
	if b.env.OneRun {
		return b.loadAll(ctx, at)
	}
	reach := b.Reach(topology.Window(at.Window))
	for w := reach.From; w < reach.To; w++ {
		if _, loaded := b.needed[w]; !loaded {
			add := func(block *messages.Samples) error { return b.Add(w, nil, block) }
			if err := readLog(ctx, b.env, at.Shard, w, add); err != nil {
				return err
			}
		}
		b.needed[w] = b.turn
	}
	horizon := counters.Horizon(topology.Window(at.Window))
	for p := horizon.From.Period(); p <= (horizon.To - 1).Period(); p++ {
		if _, recalled := b.recalled[p]; !recalled {
			if err := b.recall(ctx, at.Shard, p); err != nil {
				return err
			}
		}
		b.recalled[p] = b.turn
	}
	return nil
}

// recall reads a period's summaries and sightings.
func (b *book) recall(ctx context.Context, number uint32, p topology.Period) error {
	summaries, err := readSummaries(ctx, b.env, b.round, number, p)
	if err != nil {
		return err
	}
	b.Recall(p, summaries.expired)
	home := layout.Sightings(number, p)
	return home.Scan(ctx, b.env.Store, sinks.Prefix(home.Key), func(entry sinks.Entry) error {
		stored := &messages.Sightings{}
		if err := proto.Unmarshal(entry.Value, stored); err != nil {
			return err
		}
		b.AddSightings(stored)
		return nil
	})
}

// readLog passes each block of a window to visit, in the order of the rounds.
func readLog(
	ctx context.Context, env *actors.Env, number uint32, w topology.Window, visit func(*messages.Samples) error,
) error {
	log := layout.State(inWindow(&messages.WindowShard{Shard: number}, w))
	return log.Scan(ctx, env.Store, sinks.Prefix(log.Key), func(entry sinks.Entry) error {
		block := &messages.Samples{}
		if err := block.UnmarshalVTUnsafe(entry.Value); err != nil {
			return err
		}
		return visit(block)
	})
}

func (b *book) derive(ctx context.Context, at *messages.WindowShard) (*messages.Derived, error) {
	w := topology.Window(at.Window)
	err := b.BridgeGaps(w, func(earlier topology.Window, visit func(*messages.Samples) error) error {
		return readLog(ctx, b.env, at.Shard, earlier, visit)
	})
	if err != nil {
		return nil, err
	}
	derived, err := shard.Publish(ctx, b.env, b.round, at, b.Calls(w))
	if err != nil {
		return nil, err
	}
	derived.Counters = b.Totals(w)
	return derived, nil
}

func (b *book) loadAll(ctx context.Context, at *messages.WindowShard) error {
	if len(b.needed) > 0 {
		return nil
	}
	b.needed[0] = b.turn
	logs := layout.State(at)
	for logs.Partition = range layout.Partitions {
		err := logs.Scan(ctx, b.env.Store, sinks.Prefix(logs.Key[:1]), func(e sinks.Entry) error {
			if binary.BigEndian.Uint32(e.Key[5:]) != at.Shard {
				return nil
			}
			return b.add(topology.Window(binary.BigEndian.Uint32(e.Key[1:])), nil, e.Value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func inWindow(at *messages.WindowShard, w topology.Window) *messages.WindowShard {
	return &messages.WindowShard{Layer: uint32(calls.IPC), Window: uint32(w), Shard: at.Shard}
}

func (b *book) add(w topology.Window, fresh *messages.Samples, encoded ...[]byte) error {
	blocks := make([]*messages.Samples, len(encoded))
	for i, value := range encoded {
		blocks[i] = &messages.Samples{}
		if err := blocks[i].UnmarshalVTUnsafe(value); err != nil {
			return err
		}
	}
	return b.Add(w, fresh, blocks...)
}

func (b *book) merge(ctx context.Context, at *messages.WindowShard, m *messages.Merge) (*messages.Merged, error) {
	parts, err := shard.ReadParts(ctx, b.env, at, m.Segments)
	if err != nil {
		return nil, err
	}
	w := topology.Window(at.Window)
	fresh := &messages.Samples{}
	merged := &messages.Merged{}
	if err := b.add(w, fresh, parts...); err != nil {
		return nil, err
	}
	if err := b.stageSightings(ctx, at, m.Round); err != nil {
		return nil, err
	}
	for _, other := range b.Affected(w) {
		merged.Stale = append(merged.Stale, inWindow(at, other))
	}
	block, err := fresh.MarshalVT()
	if err != nil || len(block) == 0 {
		return merged, err
	}
	b.env.Metrics.Rows.WithLabelValues(BookName).Add(float64(len(fresh.Times)))
	return merged, persistence.Stage(ctx, b.env, m.Round, inRound(layout.State(at), m.Round).Put(block))
}

// stageSightings goes by what the roster lacks and not by the new samples, since either may be durable alone.
func (b *book) stageSightings(ctx context.Context, at *messages.WindowShard, round uint64) error {
	w := topology.Window(at.Window)
	sightings := b.NewSightings(w)
	if len(sightings.Ids) == 0 {
		return nil
	}
	home := layout.Sightings(at.Shard, w.Period())
	home.Key = binary.BigEndian.AppendUint32(home.Key, at.Window)
	write, err := inRound(home, round).Encode(sightings)
	if err != nil {
		return err
	}
	return persistence.Stage(ctx, b.env, round, write)
}
