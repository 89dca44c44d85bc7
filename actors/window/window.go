// Package window is the actor for one shard of one five-minute window: it merges segments into totals, and turns the
// totals into links.
package window

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "window"

const identityFormat = "network/%d/%d"

var errOvertaken = errors.New("a later round has been merged")

var scratches = sync.Pool{New: func() any { return &topology.Scratch{} }}

// Kind returns the kind.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 8, Idle: 2 * time.Minute, Budget: env.Memory / 4,
		New: func(identity string) cluster.Grain { return &window{env: env, identity: identity} },
	}
}

// Call addresses a message to a window.
func Call(to *messages.WindowShard, message proto.Message) cluster.Call {
	return cluster.Call{Identity: fmt.Sprintf(identityFormat, to.Window, to.Shard), Message: message}
}

type window struct {
	env      *actors.Env
	identity string
	number   topology.Window
	shard    int
	totals   *topology.Totals
	// round is the last one merged.
	round uint64
	sent  entity.Sent
}

func (w *window) Weight() int {
	if w.totals == nil {
		return 0
	}
	return w.totals.Weight() + 48*len(w.sent)
}

func (w *window) Handle(ctx context.Context, message proto.Message) (reply proto.Message, err error) {
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *messages.Merge:
		reply, err = &messages.Done{}, w.merge(ctx, m)
	case *messages.GetSums:
		reply = w.sums()
	case *messages.Derive:
		reply, err = w.derive(ctx, m)
	default:
		return nil, actors.Unexpected(message)
	}
	if err != nil {
		w.totals, w.sent = nil, nil // they may be half changed
	}
	return reply, err
}

func (w *window) load(ctx context.Context) error {
	if w.totals != nil {
		return nil
	}
	if _, err := fmt.Sscanf(w.identity, identityFormat, &w.number, &w.shard); err != nil {
		return fmt.Errorf("window %q: %w", w.identity, err)
	}
	stored, err := layout.Totals(w.number, w.shard).Get(ctx, w.env.Store)
	if err != nil {
		return err
	}
	totals := topology.NewTotals(topology.NewDictionary(), 0)
	if w.round, err = totals.AbsorbStored(stored); err == nil {
		w.totals = totals
	}
	return err
}

func (w *window) sums() *messages.Sums {
	sums := w.totals.Encode()
	sums.Round = w.round
	return sums
}

// merge adds the round's segments once: the stored totals carry the number of the round.
func (w *window) merge(ctx context.Context, m *messages.Merge) error {
	switch {
	case m.Round == w.round:
		return nil
	case m.Round < w.round:
		return errOvertaken
	}
	keys := map[uint32][][]byte{}
	for _, segment := range m.Segments {
		key := layout.Part(segment, &messages.WindowShard{Window: uint32(w.number), Shard: uint32(w.shard)})
		keys[segment.Inbox] = append(keys[segment.Inbox], key)
	}
	for inbox, keys := range keys {
		if err := w.absorb(ctx, int(inbox), keys); err != nil {
			return err
		}
	}
	w.round = m.Round
	sums := w.sums()
	defer topology.Recycle(sums)
	stored, err := sums.MarshalVT()
	if err != nil {
		return err
	}
	return persistence.Stage(ctx, w.env, m.Round, layout.Totals(w.number, w.shard).Put(stored))
}

func (w *window) absorb(ctx context.Context, inbox int, keys [][]byte) error {
	parts, err := w.env.Store.Get(ctx, layout.Segments, layout.ID(inbox), keys...)
	if err != nil {
		return fmt.Errorf("read segments: %w", err)
	}
	for _, part := range parts {
		if part == nil {
			return errOvertaken // segments are deleted only once their round is done
		}
		if _, err := w.totals.AbsorbStored(part); err != nil {
			return fmt.Errorf("read segments: %w", err)
		}
	}
	return nil
}

func (w *window) derive(ctx context.Context, m *messages.Derive) (*messages.Derived, error) {
	if m.Round < w.round {
		return nil, errOvertaken
	}
	scratch, _ := scratches.Get().(*topology.Scratch)
	defer scratches.Put(scratch)
	flows := topology.Settle(w.totals, m.Verdict, scratch)
	w.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(flows)))
	publisher := entity.Publisher{Env: w.env, Round: m.Round}
	sent, changed, err := publisher.Replace(w.number, "w"+strconv.Itoa(w.shard), flows, w.sent)
	if err != nil {
		return nil, err
	}
	derived := &messages.Derived{Feeds: w.totals.EncodeFeeds()}
	for _, node := range changed {
		if _, known := w.sent[node.Node()]; !known {
			derived.Nodes = append(derived.Nodes, string(node))
		}
		if node.Kind().Intermediary() {
			derived.Junctions = append(derived.Junctions, string(node))
		}
	}
	w.sent = sent
	return derived, publisher.Send(ctx)
}
