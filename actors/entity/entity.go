// Package entity is the actor for one node: it holds the node's links in and out and its properties, and answers the
// queries about it.
package entity

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "entity"

var errOvertaken = errors.New("a later round has been here")

// Kind returns the kind. Its identity is a node's id.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 64, Idle: 10 * time.Minute, Budget: env.Memory * 3 / 4,
		New: func(node string) cluster.Grain { return &entity{env: env, node: node} },
	}
}

type entity struct {
	env  *actors.Env
	node string
	// round is the last one that changed the entity, and enriched the last that changed its properties.
	round, enriched uint64
	sheets          sheets
	// calls holds the sheets of the other layers, once there are any.
	calls      [calls.Layers]*sheets
	properties *messages.PropertyHistory
	lastPeers  [2]lastPeers
	// counted has the most recently used last.
	counted []counted
}

// Pinned keeps the entity until its changes are durable; a new activation would cache the store without them.
func (e *entity) Pinned() bool { return e.round > e.env.Progress.Settled() }

func (e *entity) Weight() int {
	weight := 2048 + e.sheets.weight + 512*len(e.properties.GetTimes())
	for _, s := range e.calls {
		if s != nil {
			weight += s.weight
		}
	}
	for _, last := range e.lastPeers {
		weight += last.weight
	}
	for _, answer := range e.counted {
		weight += answer.weight
	}
	return weight
}

// Shrink keeps the properties and the last answers, which are all that most questions need.
func (e *entity) Shrink() {
	e.sheets = sheets{}
	e.calls = [calls.Layers]*sheets{}
}

func (e *entity) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.Update:
		return e.update(m)
	case *messages.Enrich:
		return e.enrich(ctx, m)
	case *messages.GetLinks:
		return e.links(ctx, m.Selection)
	case *messages.GetCounted:
		return e.count(ctx, m)
	case *messages.GetSeries:
		return e.series(ctx, m)
	case *messages.GetPeers:
		return e.rememberedPeers(ctx, m)
	case *messages.GetCalls:
		return e.sumCalls(ctx, m)
	case *messages.GetCallSeries:
		return e.callSeries(ctx, m)
	case *messages.GetOutline:
		return e.outline(ctx, topology.Period(m.Period))
	case *messages.GetProperties:
		return e.propertiesAt(ctx, m.At)
	case *messages.GetPropertyHistory:
		return e.history(ctx)
	default:
		return nil, actors.Unexpected(message)
	}
}

func (e *entity) update(m *messages.Update) (*messages.Write, error) {
	if m.Round < e.round {
		return nil, errOvertaken
	}
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return nil, err
	}
	if m.Round > s.round {
		s.forgetUnasked(e.env.Progress.Settled())
	}
	e.round = m.Round
	s.round = m.Round
	e.lastPeers = [2]lastPeers{}
	e.counted = nil
	w := topology.Window(m.Window)
	s.put(sheet{window: w, origin: m.Origin, round: m.Round, encoded: m.Sheet})
	s.forgetRolled(func(sum *rolledSum) bool { return sum.span.Contains(w) })
	at := layout.Sheet(s.layer, e.node, w, m.Origin)
	if len(m.Sheet) == 0 {
		return at.Put([]byte(layout.Retracted)), nil
	}
	return at.Put(m.Sheet), nil
}
