// Package window is the actor for one shard of one five-minute window: it merges segments into totals, and turns the
// totals into links.
package window

import (
	"context"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = shard.NetworkKind

var spareFlows = sync.Pool{New: func() any { return new([]topology.Flow) }}

// Kind returns the kind.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 8, Idle: 2 * time.Minute, Budget: env.Memory / 4,
		New: func(identity string) cluster.Grain { return &window{env: env, identity: identity} },
	}
}

type window struct {
	env      *actors.Env
	identity string
	at       *messages.WindowShard
	// totals is the stored form, which is a third of the size of any other and quick to read. It is nil until loaded.
	totals []byte
	// round is the last one merged.
	round uint64
	// sent is nil while it is not known what an earlier activation has sent.
	sent entity.Sent
}

func (w *window) Weight() int { return len(w.totals) + 48*len(w.sent) }

func (w *window) Handle(ctx context.Context, message proto.Message) (reply proto.Message, err error) {
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *messages.Merge:
		reply = &messages.Merged{}
		err = w.merge(ctx, m)
	case *messages.GetTotals:
		reply = &messages.Totals{Sums: w.totals}
	case *messages.Derive:
		reply, err = w.derive(ctx, m)
	default:
		return nil, actors.Unexpected(message)
	}
	if err != nil {
		w.totals = nil
		w.sent = nil // they may be ahead of the store
	}
	return reply, err
}

func (w *window) load(ctx context.Context) error {
	if w.totals != nil {
		return nil
	}
	at, err := shard.Parse(calls.Network, w.identity)
	if err != nil {
		return err
	}
	w.at = at
	stored, err := w.env.Blocks.Totals(ctx, at)
	if err != nil {
		return err
	}
	sums, err := topology.DecodeSums(stored)
	if err != nil {
		return err
	}
	defer topology.Recycle(sums)
	w.totals = stored
	w.round = sums.Round
	if len(stored) == 0 {
		w.sent = entity.Sent{}
	}
	return nil
}

// merge adds the round's segments once: the stored totals carry the number of the round.
func (w *window) merge(ctx context.Context, m *messages.Merge) error {
	switch {
	case m.Round == w.round:
		return nil
	case m.Round < w.round:
		return shard.ErrOvertaken
	}
	parts, err := shard.ReadParts(ctx, w.env, w.at, m.Segments)
	if err != nil {
		return err
	}
	if w.totals, err = topology.Merge(m.Round, append([][]byte{w.totals}, parts...)); err != nil {
		return err
	}
	w.round = m.Round
	return persistence.Stage(ctx, w.env, m.Round, layout.State(w.at).Put(w.totals))
}

func (w *window) derive(ctx context.Context, m *messages.Derive) (*messages.Derived, error) {
	if m.Round < w.round {
		return nil, shard.ErrOvertaken
	}
	totals, err := topology.DecodeSums(w.totals)
	if err != nil {
		return nil, err
	}
	defer topology.Recycle(totals)
	before := w.sent
	if before == nil {
		before = perhapsSent(totals, m.Verdict)
	}
	topology.Rename(totals, topology.Window(w.at.Window), m.Verdict)
	spare, _ := spareFlows.Get().(*[]topology.Flow)
	defer spareFlows.Put(spare)
	flows := topology.Settle((*spare)[:0], totals, m.Verdict)
	*spare = flows
	w.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(flows)))
	publisher := entity.Publisher{Env: w.env, Round: m.Round}
	sent, changed, err := publisher.Replace(topology.Window(w.at.Window), "w"+strconv.Itoa(int(w.at.Shard)), flows, before)
	if err != nil {
		return nil, err
	}
	derived := &messages.Derived{Feeds: totals.Feeds}
	for _, node := range changed {
		_, known := w.sent[node.Node()]
		if _, still := sent[node.Node()]; still && !known {
			derived.Nodes = append(derived.Nodes, string(node))
		}
		if node.Kind().Intermediary() {
			derived.Junctions = append(derived.Junctions, string(node))
		}
	}
	w.sent = sent
	return derived, publisher.Send(ctx)
}

// perhapsSent stands in for what an earlier activation has sent. Only renaming takes a node out of a window, so it lists
// the nodes that renaming involves, with a hash that no sheet has: each is sent its sheet or has it retracted.
func perhapsSent(totals *messages.Sums, verdict *messages.Verdict) entity.Sent {
	sent := entity.Sent{}
	for node := range topology.Renamable(totals, verdict) {
		sent[node] = 0
	}
	return sent
}
