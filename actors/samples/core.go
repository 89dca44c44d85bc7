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
	// keptRounds is how many of a lane's rounds a window stays in memory without being needed.
	keptRounds = 8
)

// core is the core of a lane of samples. It stores each window as a log: a block for each round, of the samples that
// were new in it. A sample counts once however often it is merged, so a failed round leaves nothing to undo.
type core struct {
	env  *actors.Env
	lane layout.Lane
	// SeriesStore is nil until it is needed, and when memory is short.
	*counters.SeriesStore
	// round is the last one seen, and turn counts those seen.
	round, turn uint64
	// needed holds, for each window in memory, the last turn that needed it.
	needed map[topology.Window]uint64
	// recalled holds the same for each period whose summaries and sightings have been looked for.
	recalled map[topology.Period]uint64
}

func (c *core) Bytes() int {
	if c.SeriesStore == nil || c.env.OneRun {
		return 0
	}
	return c.SeriesStore.Bytes()
}

func (c *core) Forget() {
	if !c.env.OneRun {
		c.SeriesStore = nil
	}
}

func (c *core) Merge(ctx context.Context, merges []*messages.Merge) (stale []topology.Window, err error) {
	turn := merges[0].Turn
	c.begin(turn.Round)
	var writes []*messages.Write
	for _, m := range merges {
		w := topology.Window(m.Window)
		if err := c.load(ctx, turn, w); err != nil {
			return nil, err
		}
		if writes, err = c.merge(ctx, m, writes); err != nil {
			return nil, err
		}
		stale = append(append(stale, w), c.Affected(w)...)
	}
	return stale, persistence.Write(ctx, c.env, turn, writes...)
}

func (c *core) Derive(ctx context.Context, work *lane.Work, emit func(*messages.Derived) error) error {
	c.begin(max(c.round, work.Turn.Round-1)) // a round's merge and its derive are one turn
	for _, notice := range work.Notices {
		derived, err := c.derive(ctx, work.Turn, topology.Window(notice.At.Window))
		if err != nil {
			return err
		}
		if err := emit(derived); err != nil {
			return err
		}
	}
	return nil
}

func (c *core) ExpireDetail(ctx context.Context, turn *messages.Turn, span topology.Range) error {
	return summarise(ctx, c.env, turn, span)
}

func (c *core) begin(round uint64) {
	if c.SeriesStore == nil {
		c.SeriesStore = counters.New(c.env.OneRun)
		c.needed = map[topology.Window]uint64{}
		c.recalled = map[topology.Period]uint64{}
	}
	if round == c.round {
		return
	}
	c.round = round
	c.turn++
	for w, turn := range c.needed {
		if turn+keptRounds < c.turn && !c.env.OneRun {
			c.SeriesStore.Forget(w)
			delete(c.needed, w)
		}
	}
	for p, turn := range c.recalled {
		if turn+keptRounds < c.turn {
			c.Recall(p, nil)
			c.ForgetSightings(p)
			delete(c.recalled, p)
		}
	}
}

// load reads the windows within reach of this one that are not in memory.
func (c *core) load(ctx context.Context, turn *messages.Turn, window topology.Window) error {
	if c.env.OneRun {
		return c.loadAll(ctx)
	}
	reach := c.Reach(window)
	for w := reach.From; w < reach.To; w++ {
		if _, loaded := c.needed[w]; !loaded {
			add := func(block *messages.Samples) error { return c.Add(w, nil, block) }
			if err := readLog(ctx, c.env, c.lane.At(w), add); err != nil {
				return err
			}
		}
		c.needed[w] = c.turn
	}
	horizon := counters.Horizon(window)
	for p := horizon.From.Period(); p <= (horizon.To - 1).Period(); p++ {
		if _, recalled := c.recalled[p]; !recalled {
			if err := c.recall(ctx, turn, p); err != nil {
				return err
			}
		}
		c.recalled[p] = c.turn
	}
	return nil
}

// recall reads a period's summaries and sightings.
func (c *core) recall(ctx context.Context, turn *messages.Turn, p topology.Period) error {
	summaries, err := readSummaries(ctx, c.env, turn, p)
	if err != nil {
		return err
	}
	c.Recall(p, summaries.expired)
	home := layout.Sightings(uint32(c.lane.Shard()), p)
	return home.Scan(ctx, c.env.Store, sinks.Prefix(home.Key), func(entry sinks.Entry) error {
		stored := &messages.Sightings{}
		if err := proto.Unmarshal(entry.Value, stored); err != nil {
			return err
		}
		c.AddSightings(stored)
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

func (c *core) derive(ctx context.Context, turn *messages.Turn, w topology.Window) (*messages.Derived, error) {
	if err := c.load(ctx, turn, w); err != nil {
		return nil, err
	}
	err := c.BridgeGaps(w, func(earlier topology.Window, visit func(*messages.Samples) error) error {
		return readLog(ctx, c.env, c.lane.At(earlier), visit)
	})
	if err != nil {
		return nil, err
	}
	derived, err := publish.Calls(ctx, c.env, turn, w, c.Calls(w))
	if err != nil {
		return nil, err
	}
	derived.Report.Counters = c.Totals(w)
	derived.Report.Latest = c.Latest(w)
	return derived, nil
}

func (c *core) loadAll(ctx context.Context) error {
	if len(c.needed) > 0 {
		return nil
	}
	c.needed[0] = c.turn
	at := c.lane.At(0)
	logs := layout.State(at)
	for logs.Partition = range layout.Partitions {
		err := logs.Scan(ctx, c.env.Store, sinks.Prefix(logs.Key[:1]), func(e sinks.Entry) error {
			if binary.BigEndian.Uint32(e.Key[5:]) != at.Shard {
				return nil
			}
			return c.add(topology.Window(binary.BigEndian.Uint32(e.Key[1:])), nil, e.Value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *core) add(w topology.Window, fresh *messages.Samples, encoded ...[]byte) error {
	blocks := make([]*messages.Samples, len(encoded))
	for i, value := range encoded {
		blocks[i] = &messages.Samples{}
		if err := blocks[i].UnmarshalVTUnsafe(value); err != nil {
			return err
		}
	}
	return c.Add(w, fresh, blocks...)
}

// merge appends the writes that make a window's new samples durable.
func (c *core) merge(ctx context.Context, m *messages.Merge, writes []*messages.Write) ([]*messages.Write, error) {
	parts, err := inbox.ReadParts(ctx, c.env.Store, m)
	if err != nil {
		return nil, err
	}
	w := topology.Window(m.Window)
	fresh := &messages.Samples{}
	if err := c.add(w, fresh, parts...); err != nil {
		return nil, err
	}
	// Sightings go by what the roster lacks and not by the new samples, since either may be durable alone.
	if sightings := c.NewSightings(w); len(sightings.Ids) > 0 {
		home := layout.Sightings(uint32(c.lane.Shard()), w.Period())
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
	c.env.Metrics.Rows.WithLabelValues(rowsName).Add(float64(len(fresh.Times)))
	return append(writes, layout.InRound(layout.State(c.lane.At(w)), m.Turn.Round).Put(block)), nil
}
