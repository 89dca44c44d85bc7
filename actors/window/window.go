// Package window is the actor for one shard of one five-minute window of flows: it merges segments into totals, and
// turns what has changed in those into sheets.
package window

import (
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Name is the kind's name.
const Name = "window"

// The log is folded into the base once it is logPerBase times as large. That bounds both the bytes that are written
// for each byte merged, and the time to load. A short log is not worth it.
const (
	logPerBase = 2
	shortLog   = 256 << 10
	// entryBytes is what an entry of the log costs besides its value.
	entryBytes = 256
)

// Kind returns the kind. A window lives beside its lane.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 8, Idle: 2 * time.Minute,
		New:    func(identity string) cluster.Grain { return &window{env: env, at: parse(identity)} },
		Beside: func(identity string) (string, string) { return lane.Place(layout.LaneAt(parse(identity))) },
	}
}

func identityOf(at *messages.WindowShard) string { return fmt.Sprint(at.Window, "/", at.Shard) }

func parse(identity string) *messages.WindowShard {
	at := &messages.WindowShard{}
	_, _ = fmt.Sscanf(identity, "%d/%d", &at.Window, &at.Shard) // only identityOf makes one
	return at
}

type window struct {
	env *actors.Env
	at  *messages.WindowShard
	state
}

// state holds within one epoch of the lane.
type state struct {
	epoch uint64
	// underived is set while the window is known never to have sent a sheet.
	underived bool
	// gaveAll is set if the last GetEvidence was answered with all the rows.
	gaveAll bool
	// bindingsGiven is how many of the totals' bindings the lane has had.
	bindingsGiven int
	// baseBytes and logBytes are the sizes of what is stored, as far as they are known.
	baseBytes, logBytes int
	// loaded is nil until it is needed, and when memory is short.
	*loaded
}

type loaded struct {
	totals    *aggregate.Totals
	decisions *aggregate.Decisions
	// round is the last one merged.
	round uint64
	// sent is as in publish.Origin, and nil until the first derive.
	sent map[string]uint64
}

func (w *window) Weight() int {
	if w.loaded == nil {
		return 256
	}
	return w.totals.Bytes() + w.decisions.Bytes() + 48*len(w.sent)
}

// Shrink costs no merge anything, since those only append.
func (w *window) Shrink() { w.loaded = nil }

func (w *window) Handle(ctx context.Context, message proto.Message) (reply proto.Message, err error) {
	switch m := message.(type) {
	case *messages.Merge:
		reply = &messages.Done{}
		err = w.merge(ctx, m)
	case *messages.GetEvidence:
		reply, err = w.evidence(ctx, m)
	case *messages.Derive:
		reply, err = w.derive(ctx, m)
	default:
		return nil, actors.Unexpected(message)
	}
	if err != nil {
		w.state = state{}
	}
	return reply, err
}

func (w *window) merge(ctx context.Context, m *messages.Merge) error {
	if w.epoch != m.Turn.Epoch {
		stored, err := w.env.Blocks.MayHaveTotals(ctx, w.at)
		if err != nil {
			return err
		}
		w.state = state{epoch: m.Turn.Epoch, underived: !stored}
		if !stored {
			w.loaded = newLoaded()
		}
	}
	writes, err := w.fold(ctx, m.Turn.Round)
	if err != nil {
		return err
	}
	parts, err := inbox.ReadParts(ctx, w.env.Store, m)
	if err != nil || len(parts) == 0 {
		return err
	}
	if err := w.take(parts, m.Turn.Round); err != nil {
		return err
	}
	entry, err := (&messages.MergedParts{Parts: parts}).MarshalVT()
	if err != nil {
		return err
	}
	w.logBytes += entryBytes + len(entry)
	writes = append(writes, layout.InRound(layout.State(w.at), m.Turn.Round).Put(entry))
	return persistence.Write(ctx, w.env, m.Turn, writes...)
}

// take refuses a damaged part while its segment can still be set aside.
func (w *window) take(parts [][]byte, round uint64) error {
	if w.loaded == nil {
		return aggregate.CheckSums(parts)
	}
	w.round = round
	return w.totals.Add(parts)
}

// fold returns the writes that make one base of all that came before a round, if that is due. The round itself stays
// out of it, since it may yet be undone.
func (w *window) fold(ctx context.Context, round uint64) ([]*messages.Write, error) {
	if w.loaded != nil {
		w.baseBytes = w.totals.StoredBytes()
	}
	if w.logBytes < max(logPerBase*w.baseBytes, shortLog) {
		return nil, nil
	}
	if err := w.load(ctx, round-1); err != nil {
		return nil, err
	}
	base, err := w.totals.Encode(w.round)
	w.baseBytes = len(base)
	w.logBytes = 0
	home := layout.State(w.at)
	log := sinks.Range{From: sinks.Only(home.Key).To, To: layout.InRound(home, round).Key}
	return []*messages.Write{home.Delete(log), home.Put(base)}, err
}

func newLoaded() *loaded {
	return &loaded{totals: aggregate.NewTotals(aggregate.UsualSizes()), decisions: &aggregate.Decisions{}}
}

func (w *window) load(ctx context.Context, lastRound uint64) error {
	if w.loaded != nil {
		return nil
	}
	stored, err := w.env.Blocks.Unpacked(ctx, w.at, lastRound)
	if err != nil {
		return err
	}
	if err := w.env.Blocks.Complete(ctx, w.at, stored); err != nil {
		return err
	}
	w.loaded = newLoaded()
	w.round = stored.Round
	w.logBytes = stored.LogBytes + entryBytes*len(stored.Keys)
	err = w.totals.Add(stored.Parts)
	w.baseBytes = w.totals.StoredBytes()
	return err
}

// anyRound is past all rounds.
const anyRound = math.MaxUint64
