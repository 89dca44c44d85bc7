package samples

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc/counters"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// summaries is those of one shard and period. A summary is written some time before its samples are deleted, and must
// not stand in for them until then. So each has a marker in the log of the period's first window, which goes with them.
type summaries struct {
	// expired joins those whose marker is gone, and pending the others.
	expired, pending *counters.Summary
	// pendingRounds holds the rounds that wrote the pending ones.
	pendingRounds []uint64
}

func markerOf(turn *messages.Turn, p topology.Period, round uint64) layout.Location {
	return layout.InRound(layout.State(layout.Lane(turn.Lane).At(p.Range().From)), round)
}

func homeOf(turn *messages.Turn, p topology.Period) layout.Location {
	return layout.Summary(calls.IPC, uint32(layout.Lane(turn.Lane).Shard()), p)
}

func readSummaries(ctx context.Context, env *actors.Env, turn *messages.Turn, p topology.Period) (*summaries, error) {
	all := &summaries{expired: counters.NewSummary(), pending: counters.NewSummary()}
	home := homeOf(turn, p)
	found := false
	err := home.Scan(ctx, env.Store, sinks.Prefix(home.Key), func(entry sinks.Entry) error {
		found = true
		written := binary.BigEndian.Uint64(bytes.TrimPrefix(entry.Key, home.Key))
		stored := &messages.SampleSummary{}
		marker, err := markerOf(turn, p, written).Get(ctx, env.Store)
		if err := errors.Join(err, proto.Unmarshal(entry.Value, stored)); err != nil {
			return err
		}
		if marker == nil {
			return all.expired.AddStored(stored)
		}
		all.pendingRounds = append(all.pendingRounds, written)
		return all.pending.AddStored(stored)
	})
	if err != nil || found {
		return all, err
	}
	forgotten, err := catalog.Forgotten(ctx, env.Store, calls.IPC, p)
	if err != nil || len(forgotten) == 0 {
		return all, err
	}
	stored := &messages.SampleSummary{Forgotten: forgotten.Encode()}
	return all, errors.Join(all.expired.AddStored(stored), store(ctx, env, turn, layout.InRound(home, 0), stored))
}

func store(
	ctx context.Context, env *actors.Env, turn *messages.Turn,
	at layout.Location, value proto.Message, with ...*messages.Write,
) error {
	write, err := at.Encode(value)
	if err != nil {
		return err
	}
	return persistence.Write(ctx, env, turn, append(with, write)...)
}

// summarise adds some windows of one period to its pending summary.
func summarise(ctx context.Context, env *actors.Env, turn *messages.Turn, span topology.Range) error {
	period := span.From.Period()
	all, err := readSummaries(ctx, env, turn, period)
	if err != nil {
		return err
	}
	blocks := 0
	for w := range span.Windows() {
		err := readLog(ctx, env, layout.Lane(turn.Lane).At(w), func(block *messages.Samples) error {
			blocks++
			return all.pending.AddSamples(block)
		})
		if err != nil {
			return err
		}
	}
	// The first step always writes, since a period with no summary passes for one that format 1 expired.
	if blocks == 0 && span.From != period.Range().From {
		return nil
	}
	if !all.pending.Empty() {
		marker := &messages.Samples{Summarised: true}
		if err := store(ctx, env, turn, markerOf(turn, period, turn.Round), marker); err != nil {
			return err
		}
	}
	home := homeOf(turn, period)
	var replaced []*messages.Write
	for _, round := range all.pendingRounds {
		if round != turn.Round {
			replaced = append(replaced, layout.InRound(home, round).Put(nil))
		}
	}
	return store(ctx, env, turn, layout.InRound(home, turn.Round), all.pending.Encode(), replaced...)
}
