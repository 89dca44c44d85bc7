package samples

import (
	"context"
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// rowsName is the stage as the metrics give it.
	rowsName = "samples"
	// keptRounds is how many of a book's rounds a window stays in memory without being needed.
	keptRounds = 8
)

// book is the core of a lane of samples. It stores each window as a log: a block for each round, of the samples that
// were new in it. A sample counts once however often it is merged, so a failed round leaves nothing to undo.
type book struct {
	env  *actors.Env
	lane layout.Lane
	// Book is nil until it is needed, and when memory is short.
	*counters.Book
	// round is the last one seen, and turn counts those seen.
	round, turn uint64
	// needed holds, for each window in memory, the last turn that needed it.
	needed map[topology.Window]uint64
	// recalled holds the same for each period whose summaries and sightings have been looked for.
	recalled map[topology.Period]uint64
}

func (b *book) Bytes() int {
	if b.Book == nil || b.env.OneRun {
		return 0
	}
	return b.Book.Bytes()
}

func (b *book) Forget() {
	if !b.env.OneRun {
		b.Book = nil
	}
}

func (b *book) Merge(ctx context.Context, merges []*messages.Merge) (stale []topology.Window, err error) {
	turn := merges[0].Turn
	b.begin(turn.Round)
	var writes []*messages.Write
	for _, m := range merges {
		w := topology.Window(m.Window)
		if err := b.load(ctx, turn, w); err != nil {
			return nil, err
		}
		if writes, err = b.merge(ctx, m, writes); err != nil {
			return nil, err
		}
		stale = append(append(stale, w), b.Affected(w)...)
	}
	return stale, persistence.Write(ctx, b.env, turn, writes...)
}

func (b *book) Derive(ctx context.Context, work *lane.Work, emit func(*messages.Derived) error) error {
	b.begin(max(b.round, work.Turn.Round-1)) // a round's merge and its derive are one turn
	for _, notice := range work.Notices {
		derived, err := b.derive(ctx, work.Turn, topology.Window(notice.At.Window))
		if err != nil {
			return err
		}
		if err := emit(derived); err != nil {
			return err
		}
	}
	return nil
}

func (b *book) ExpireDetail(ctx context.Context, turn *messages.Turn, span topology.Span) error {
	return summarise(ctx, b.env, turn, span)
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
			b.Book.Forget(w)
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
func (b *book) load(ctx context.Context, turn *messages.Turn, window topology.Window) error {
	if b.env.OneRun {
		return b.loadAll(ctx)
	}
	reach := b.Reach(window)
	for w := reach.From; w < reach.To; w++ {
		if _, loaded := b.needed[w]; !loaded {
			add := func(block *messages.Samples) error { return b.Add(w, nil, block) }
			if err := readLog(ctx, b.env, b.lane.At(w), add); err != nil {
				return err
			}
		}
		b.needed[w] = b.turn
	}
	horizon := counters.Horizon(window)
	for p := horizon.From.Period(); p <= (horizon.To - 1).Period(); p++ {
		if _, recalled := b.recalled[p]; !recalled {
			if err := b.recall(ctx, turn, p); err != nil {
				return err
			}
		}
		b.recalled[p] = b.turn
	}
	return nil
}

// recall reads a period's summaries and sightings.
func (b *book) recall(ctx context.Context, turn *messages.Turn, p topology.Period) error {
	summaries, err := readSummaries(ctx, b.env, turn, p)
	if err != nil {
		return err
	}
	b.Recall(p, summaries.expired)
	home := layout.Sightings(uint32(b.lane.Shard()), p)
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
func readLog(ctx context.Context, env *actors.Env, at *messages.WindowShard, visit func(*messages.Samples) error) error {
	log := layout.State(at)
	return log.Scan(ctx, env.Store, sinks.Prefix(log.Key), func(entry sinks.Entry) error {
		block := &messages.Samples{}
		if err := block.UnmarshalVTUnsafe(entry.Value); err != nil {
			return err
		}
		return visit(block)
	})
}

func (b *book) derive(ctx context.Context, turn *messages.Turn, w topology.Window) (*messages.Derived, error) {
	if err := b.load(ctx, turn, w); err != nil {
		return nil, err
	}
	err := b.BridgeGaps(w, func(earlier topology.Window, visit func(*messages.Samples) error) error {
		return readLog(ctx, b.env, b.lane.At(earlier), visit)
	})
	if err != nil {
		return nil, err
	}
	derived, err := publish.Calls(ctx, b.env, turn, w, b.Calls(w))
	if err != nil {
		return nil, err
	}
	derived.Report.Counters = b.Totals(w)
	return derived, nil
}

func (b *book) loadAll(ctx context.Context) error {
	if len(b.needed) > 0 {
		return nil
	}
	b.needed[0] = b.turn
	at := b.lane.At(0)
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

// merge appends the writes that make a window's new samples durable.
func (b *book) merge(ctx context.Context, m *messages.Merge, writes []*messages.Write) ([]*messages.Write, error) {
	parts, err := inbox.ReadParts(ctx, b.env.Store, m)
	if err != nil {
		return nil, err
	}
	w := topology.Window(m.Window)
	fresh := &messages.Samples{}
	if err := b.add(w, fresh, parts...); err != nil {
		return nil, err
	}
	// Sightings go by what the roster lacks and not by the new samples, since either may be durable alone.
	if sightings := b.NewSightings(w); len(sightings.Ids) > 0 {
		home := layout.Sightings(uint32(b.lane.Shard()), w.Period())
		home.Key = binary.BigEndian.AppendUint32(home.Key, m.Window)
		write, err := layout.InRound(home, m.Turn.Round).Encode(sightings)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	block, err := fresh.MarshalVT()
	if err != nil || len(block) == 0 {
		return writes, err
	}
	b.env.Metrics.Rows.WithLabelValues(rowsName).Add(float64(len(fresh.Times)))
	return append(writes, layout.InRound(layout.State(b.lane.At(w)), m.Turn.Round).Put(block)), nil
}
