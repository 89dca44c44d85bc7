package settler

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/keeper"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/actors/shard"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/blocks"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// The names of the tasks, as the metrics give them.
const (
	redating      = "redate"
	compacting    = "compact"
	coarsening    = "coarsen"
	expiringSpans = "expire_spans"
	expiring      = "expire"
	handingOff    = "hand_off"
	clearing      = "clear_cold"
)

const deletedMessage = "expired history is deleted"

// queriesEnd is how long after queries were told of an expiry the blocks are deleted. No query runs that long.
const queriesEnd = 2 * time.Minute

// plan returns the most pressing task, or nil.
func (s *settler) plan() *task {
	planners := []struct {
		name string
		plan func(*rollup.Upkeep) *task
	}{
		{redating, s.planRedating},
		{compacting, s.planCompaction},
		{coarsening, s.planCoarsening},
		{expiringSpans, s.planSpans},
		{summarising, s.planSummaries},
		{clearing, s.planClearing},
		{expiring, s.planExpiry},
		{handingOff, planHandOff},
	}
	now := s.env.Now()
	policy := s.env.History.Policy()
	trusted := s.env.History.Trusted()
	var waiting [calls.Layers]rollup.Runs
	for _, at := range s.ledger.Waiting {
		if w := topology.Window(at.Window); !waiting[at.Layer].Has(w) {
			waiting[at.Layer] = waiting[at.Layer].With(w.Period().Span())
		}
	}
	for _, planner := range planners {
		for layer, shelf := range s.upkeep.shelves {
			if now.Before(s.resting[planner.name].until) {
				break
			}
			u := &rollup.Upkeep{Shelf: shelf, Policy: policy, Layer: calls.Layer(layer), Now: now, Trusted: trusted, Waiting: waiting[layer]}
			if t := planner.plan(u); t != nil {
				t.name = planner.name
				t.layer = calls.Layer(layer)
				return t
			}
		}
	}
	return nil
}

func forKeepers(task messages.Chore_Task, layer calls.Layer, span topology.Span, change ...func(*messages.Chore)) []cluster.Call {
	chore := &messages.Chore{Task: task, Layer: uint32(layer), Start: uint32(span.From), End: uint32(span.To)}
	for _, each := range change {
		each(chore)
	}
	return actors.Each(persistence.Partitions(), chore)
}

func inRound(message proto.Message, round uint64) proto.Message {
	switch m := proto.Clone(message).(type) {
	case *messages.Chore:
		m.Round = round
		return m
	case *messages.ExpireSpans:
		m.Round = round
		return m
	}
	return message
}

func (s *settler) planRedating(u *rollup.Upkeep) *task {
	if !u.Redate(s.env.History.Future) {
		return nil
	}
	return &task{}
}

func (s *settler) planCompaction(u *rollup.Upkeep) *task {
	due, busy := u.Settled()
	if len(due) == 0 {
		return nil
	}
	t := &task{kind: keeper.Name, periods: map[topology.Period]bool{}, finish: func(e *rollup.Entry) { e.Loose = false }}
	t.chores = forKeepers(messages.Chore_FOLD, u.Layer, topology.Span{}, func(c *messages.Chore) { c.Busy = busy.Encode() })
	for _, p := range due {
		t.periods[p] = true
		if u.Layer == calls.Network {
			t.chores = append(t.chores, forKeepers(messages.Chore_PACK, u.Layer, p.Span())...)
		}
	}
	t.last = func(ctx context.Context) ([]*messages.Write, error) {
		return catalog.RollUp(ctx, s.env.Store, u.Layer, slices.Collect(maps.Keys(t.periods)))
	}
	return t
}

func (s *settler) planCoarsening(u *rollup.Upkeep) *task {
	expired := u.Coarsen()
	if len(expired) == 0 {
		return nil
	}
	s.upkeep.coarsened = u.Now
	return &task{done: func() {
		for level, span := range expired {
			s.logExpiry("history has expired", u.Layer, level.String(), span, u.Retention.Keep[u.Layer][level])
		}
	}}
}

func (s *settler) logExpiry(message string, layer calls.Layer, what string, span topology.Span, retention rollup.Age) {
	s.env.Logger.Info(message, "layer", layer.String(), "what", what,
		"from", span.From.Start(), "to", span.To.Start(), "retention", retention.String())
}

func (s *settler) planSpans(u *rollup.Upkeep) *task {
	entry := u.SpansExpired()
	if entry == nil {
		return nil
	}
	t := &task{kind: shard.KindName(calls.Trace), periods: map[topology.Period]bool{entry.Period: true}, finish: func(e *rollup.Entry) { e.SpansGone = true }}
	span := entry.Period.Span()
	t.done = func() { s.logExpiry(deletedMessage, calls.Trace, "spans", span, u.Retention.Spans) }
	for n := range uint32(s.env.Shards) {
		t.chores = append(t.chores, shard.Call(layout.Pairer(n), &messages.ExpireSpans{Start: uint32(span.From), End: uint32(span.To)}))
	}
	return t
}

func (s *settler) planExpiry(u *rollup.Upkeep) *task {
	level, span := u.Expired()
	if span.Empty() || u.Now.Sub(s.upkeep.coarsened) < queriesEnd {
		return nil
	}
	return s.expiry(u.Layer, level, span)
}

func (s *settler) expiry(layer calls.Layer, level rollup.Level, span topology.Span) *task {
	return &task{
		name: expiring, layer: layer, kind: keeper.Name,
		chores: forKeepers(messages.Chore_EXPIRE, layer, span, func(c *messages.Chore) { c.Level = uint32(level) }),
		last: func(context.Context) ([]*messages.Write, error) {
			s.upkeep.shelves[layer].Expire(level, span)
			return nil, nil
		},
		done: func() {
			s.logExpiry(deletedMessage, layer, level.String(), span, s.env.History.Policy().Retention.Keep[layer][level])
		},
	}
}

// resumeExpiry finishes one that was cut short. A window whose totals and blocks did not go together would be miscounted.
func (s *settler) resumeExpiry(ctx context.Context) error {
	c := s.ledger.Expiring
	t := s.expiry(calls.Layer(c.Layer), rollup.Level(c.Level), topology.Span{From: topology.Window(c.Start), To: topology.Window(c.End)})
	return s.finishStep(ctx, t, t.take(1))
}

// planClearing deletes cold files after the expiry, and apart from it, so that a bucket that is down holds up no record.
func (s *settler) planClearing(u *rollup.Upkeep) *task {
	entry := u.Stranded()
	if entry == nil {
		return nil
	}
	span := entry.Period.Span()
	return &task{
		periods: map[topology.Period]bool{entry.Period: true}, finish: func(e *rollup.Entry) { e.Files = false },
		last: func(ctx context.Context) ([]*messages.Write, error) {
			limited, cancel := context.WithTimeout(ctx, blocks.ColdTimeout)
			defer cancel()
			return nil, s.env.Blocks.RemoveCold(limited, u.Layer, span)
		},
	}
}

// planHandOff first notes that the period may have files, so that they are cleared whatever becomes of the hand-off.
func planHandOff(u *rollup.Upkeep) *task {
	entry := u.Cooled()
	switch {
	case entry == nil:
		return nil
	case !entry.Files:
		entry.Files = true
		return &task{}
	}
	return &task{
		kind: keeper.Name, chores: forKeepers(messages.Chore_HAND_OFF, u.Layer, entry.Period.Span()),
		periods: map[topology.Period]bool{entry.Period: true}, finish: func(e *rollup.Entry) { e.Cold = true },
	}
}
