// Package entity is the actor for one node: it holds the node's links in and out and its properties, and answers the
// queries about it.
package entity

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name.
const Name = "entity"

// Kind returns the kind. Its identity is a node's id. An entity lives beside the persistence actors of its partition,
// which tell it what they have written.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{
		Name: Name, Mailbox: 64, Idle: 10 * time.Minute,
		New:    func(node string) cluster.Grain { return &entity{env: env, node: node} },
		Beside: Place,
	}
}

// Place is for Kind.Beside: it names where an entity lives.
func Place(node string) (kind, identity string) {
	return persistence.Place(topology.Partition(node, layout.Partitions))
}

type entity struct {
	env    *actors.Env
	node   string
	sheets sheets
	// calls holds the sheets of the other layers, once there are any.
	calls      [calls.Layers]*sheets
	properties *messages.PropertyHistory
	lastPeers  [2]lastPeers
	outlines   []periodOutline
	// counted has the most recently used last.
	counted []counted
}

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
	for _, outline := range e.outlines {
		weight += outline.weight
	}
	for _, answer := range e.counted {
		weight += answer.weight
	}
	return weight
}

// Shrink first drops what the watches, who ask again and again, do not read. Then it keeps only the properties and the last
// answers, which are all that most questions need.
func (e *entity) Shrink() {
	const watchedWindows = 5
	first := topology.WindowAt(e.env.Now().Unix()) + 1 - watchedWindows
	before := e.Weight()
	e.sheets.dropBefore(first)
	for _, s := range e.calls {
		if s != nil && s.loaded.To > first {
			s.dropBefore(first)
			s.wantedWhole = false
			for i := range s.list {
				s.makeLean(&s.list[i])
			}
		}
	}
	if e.Weight() < before {
		return
	}
	e.sheets = sheets{}
	e.outlines = nil
	e.calls = [calls.Layers]*sheets{}
}

func (e *entity) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.Update:
		return &messages.Done{}, e.update(m)
	case *messages.PropertiesChanged:
		e.propertiesChanged(m)
		return &messages.Done{}, nil
	case *messages.Enrich:
		return e.enrich(ctx, m)
	case *messages.GetLinks:
		return e.links(ctx, m.Selection)
	case *messages.GetCounted:
		return e.count(ctx, m)
	case *messages.GetSeries:
		return e.series(ctx, m)
	case *messages.GetConnections:
		return e.connections(ctx, m.Selection)
	case *messages.GetPeers:
		return e.rememberedPeers(ctx, m)
	case *messages.GetCalls:
		return e.sumCalls(ctx, m)
	case *messages.GetPulses:
		return e.pulses(ctx, m)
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

// update keeps the cache in step with the store.
func (e *entity) update(m *messages.Update) error {
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return err
	}
	e.lastPeers = [2]lastPeers{}
	e.counted = nil
	w := topology.Window(m.Window)
	var before sheet
	if s.loaded.Contains(w) {
		before = s.put(sheet{window: w, origin: m.Origin, encoded: m.Sheet})
	}
	if len(e.outlines) > 0 && s.layer == calls.Network && !s.hasLinksOf(&before) {
		e.outlines = nil
	}
	s.forgetRolled(func(sum *rolledSum) bool { return sum.span.Contains(w) })
	return nil
}
