// Package decider is the actor for one shard of one question that needs more than one window: who held an address, who
// called, and who logged it. Package decide has the rules; this one stores their evidence and sends their notices.
package decider

import (
	"context"
	"errors"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Name is the kind's name.
const Name = "decider"

// Kind returns the kind. Its identity is a question and a shard. It stays through the lull between two windows.
func Kind(env *actors.Env) cluster.Kind {
	upgrader := &upgrader{env: env}
	return cluster.Kind{
		Name: Name, Mailbox: 16, Idle: 15 * time.Minute,
		New: func(name string) cluster.Grain {
			d := &decider{env: env, upgrader: upgrader}
			d.identity, d.unknown = parseIdentity(name)
			d.forget()
			return d
		},
	}
}

type decider struct {
	identity
	// unknown is set for a question that only a newer member has.
	unknown  error
	env      *actors.Env
	upgrader *upgrader
	facts    *decide.Shard
	periods  map[topology.Period]*period
	// needed holds the periods that the last messages needed.
	needed   map[topology.Period]bool
	reviewed review
}

// forget drops all that is cached.
func (d *decider) forget() {
	d.facts = decide.NewShard(d.question, d.env.Shards)
	d.periods = map[topology.Period]*period{}
	d.reviewed = review{}
}

func (d *decider) Weight() int { return 256*(1+len(d.periods)) + d.facts.Weight() }

// Shrink drops the periods that a backfill or the clock has left behind.
func (d *decider) Shrink() {
	for p := range d.periods {
		if !d.needed[p] {
			delete(d.periods, p)
			d.facts.Forget(p)
		}
	}
}

func (d *decider) Handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	result := d.HandleAll(ctx, []proto.Message{message})[0]
	return result.Reply, result.Err
}

// group is the messages that are decided and stored together.
type group struct {
	evidence []*messages.Evidence
	review   bool
	packing  []topology.Period
	cause    inbox.Cause
}

func (d *decider) HandleAll(ctx context.Context, all []proto.Message) []cluster.Result {
	g := &group{cause: math.MaxInt64}
	for _, message := range all {
		switch m := message.(type) {
		case *messages.Evidence:
			g.evidence = append(g.evidence, m)
			g.cause = min(g.cause, m.Cause)
		case *messages.ReviewNames:
			g.review = true
			g.cause = min(g.cause, m.Cause)
		case *messages.PackEvidence:
			g.packing = append(g.packing, topology.Period(m.Period))
		}
	}
	update, err := d.try(ctx, g)
	if errors.Is(err, sinks.ErrConflict) {
		update, err = d.try(ctx, g) // with what is stored now
	}
	results := make([]cluster.Result, len(all))
	for i, message := range all {
		results[i] = resultOf(message, update, err)
	}
	return results
}

func resultOf(message proto.Message, update *decide.Update, err error) cluster.Result {
	if err != nil {
		return cluster.Result{Err: err}
	}
	switch m := message.(type) {
	case *messages.Evidence:
		return cluster.Result{Reply: update.Answer(m)}
	case *messages.ReviewNames, *messages.PackEvidence:
		return cluster.Result{Reply: &messages.Done{}}
	}
	return cluster.Result{Err: actors.Unexpected(message)}
}

// try forgets everything after an error, since the facts may then be ahead of the store or behind it.
func (d *decider) try(ctx context.Context, g *group) (*decide.Update, error) {
	if d.unknown != nil {
		return nil, d.unknown
	}
	update, err := d.update(ctx, g)
	if err != nil {
		d.forget()
	}
	return update, err
}

func (d *decider) update(ctx context.Context, g *group) (*decide.Update, error) {
	d.needed = map[topology.Period]bool{}
	update := d.facts.Update()
	asked := map[topology.Period]bool{}
	for _, evidence := range g.evidence {
		p := topology.Period(evidence.Period)
		asked[p] = true
		if err := d.need(ctx, decide.Reach(p)...); err != nil {
			return nil, err
		}
		if err := update.Learn(evidence); err != nil {
			return nil, err
		}
	}
	if err := d.attribute(ctx, update, asked, g.review); err != nil {
		return nil, err
	}
	update.Decide()
	// The notices come first: once the new answers are stored, a repeat finds nothing changed and sends none.
	if err := inbox.Notify(ctx, d.env.Store, g.cause, update.Notices()...); err != nil {
		return nil, err
	}
	if err := d.save(ctx, update.Log, asked); err != nil {
		return nil, err
	}
	for _, p := range g.packing {
		if err := d.pack(ctx, p); err != nil {
			return nil, err
		}
	}
	if len(d.periods) > keptPeriods {
		d.Shrink()
	}
	return update, nil
}
