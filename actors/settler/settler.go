// Package settler is the actor that drives pending segments through the stages, in numbered rounds.
//
// A round's work is stored in the ledger before it begins, and every step of it can be repeated. So after any failure,
// whoever is the settler next simply runs the open round again.
package settler

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/progress"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/messages"
)

// Name is the kind's name, and Identity that of the one settler.
const (
	Name     = "settler"
	Identity = "all"
)

// Kind returns the kind.
func Kind(env *actors.Env) cluster.Kind {
	return cluster.Kind{Name: Name, Mailbox: 16, New: func(string) cluster.Grain {
		return &settler{env: env, resting: map[string]rest{}}
	}}
}

// Ask runs one round.
func Ask(ctx context.Context, env *actors.Env, request *messages.Settle) (*messages.Progress, error) {
	return cluster.Reply[*messages.Progress](env.Member.Ask(ctx, Name, Identity, request))
}

// Tidy does one step of the upkeep of history, and reports whether there may be more.
func Tidy(ctx context.Context, env *actors.Env) (more bool, err error) {
	reply, err := cluster.Reply[*messages.Tidied](env.Member.Ask(ctx, Name, Identity, &messages.Tidy{}))
	return reply.GetMore() && err == nil, err
}

type settler struct {
	env *actors.Env
	// ledger is nil until it is read, and again after a failure.
	ledger *ledger
	// told holds the properties that each entity has been given.
	told     map[string]*messages.Properties
	asOf     int64
	backfill backfill
	upkeep   upkeep
	// resting holds, by the name of a task that failed, when it may be tried again.
	resting map[string]rest
	naming  naming
}

func (s *settler) Handle(ctx context.Context, message proto.Message) (reply proto.Message, err error) {
	if s.ledger == nil {
		err = s.takeOver(ctx)
	}
	if err == nil {
		reply, err = s.handle(ctx, message)
	}
	if err != nil {
		s.ledger = nil
		s.told = nil
		s.naming = naming{}
		s.env.Metrics.FailedRounds.Inc()
	}
	return reply, err
}

func (s *settler) handle(ctx context.Context, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *messages.Settle:
		return s.settle(ctx, m)
	case *messages.Tidy:
		worked, err := s.tidy(ctx)
		return &messages.Tidied{More: worked}, err
	}
	return nil, actors.Unexpected(message)
}

func (s *settler) settle(ctx context.Context, m *messages.Settle) (*messages.Progress, error) {
	began := s.env.Now()
	segments, more, err := pending(ctx, s.env.Store)
	if err != nil {
		return nil, err
	}
	r := &round{settler: s}
	listed := len(segments)
	start := time.Now()
	s.ledger.earliest = 0
	if m.Routine && !more {
		s.ledger.earliest = s.backfill.earliest(listed, start, began)
	} else if listed > 0 {
		s.backfill.arrived = start
	}
	segments = reaching(segments, s.ledger.earliest)
	s.backfill.seen = listed - len(segments)
	if !m.MergeOnly {
		r.properties = s.changedProperties()
		renamed, err := s.renamed(ctx)
		if err != nil {
			return nil, err
		}
		s.ledger.postpone(renamed)
	}
	if len(segments) > 0 || len(r.properties) > 0 || !m.MergeOnly && anyFrom(s.ledger.Waiting, s.ledger.earliest) {
		if err := s.ledger.open(ctx, segments, !m.MergeOnly); err != nil {
			return nil, err
		}
		if err := r.run(ctx); err != nil {
			return nil, err
		}
		if !m.MergeOnly && s.ledger.earliest == 0 {
			s.backfill.cost = time.Since(start)
			s.backfill.ended = time.Now()
		}
	}
	if !more && s.backfill.seen+len(s.ledger.Waiting) == 0 {
		s.asOf = began.UnixMilli()
	}
	report := s.report()
	report.Windows = r.changed
	report.Enriched = r.enriched
	report.Behind = more || anyFrom(s.ledger.Waiting, s.ledger.earliest)
	return report, progress.Announce(ctx, s.env, report)
}

// takeOver finishes whatever the last settler, or the last attempt, left.
func (s *settler) takeOver(ctx context.Context) (err error) {
	if s.ledger, err = readLedger(ctx, s.env.Store); err != nil {
		return err
	}
	if s.upkeep, err = readUpkeep(ctx, s.env); err != nil {
		return err
	}
	s.asOf = max(s.asOf, s.env.Progress.Last().AsOf)
	// Actors may remember having sent or staged what never became durable.
	reset := s.report()
	reset.ResetCaches = true
	if err := progress.Announce(ctx, s.env, reset); err != nil {
		return fmt.Errorf("reset caches: %w", err)
	}
	switch {
	case !s.ledger.Open:
		return s.ledger.deleteSegments(ctx)
	case s.ledger.Expiring != nil:
		return s.resumeExpiry(ctx)
	}
	return (&round{settler: s, properties: s.changedProperties(), repeat: true}).run(ctx)
}

func (s *settler) report() *messages.Progress {
	report := &messages.Progress{Round: s.ledger.Round, AsOf: s.asOf, WaitingWindows: uint32(len(s.ledger.Waiting))}
	if s.ledger.Open {
		report.Round--
	}
	for _, shelf := range s.upkeep.shelves {
		report.LoosePeriods += uint32(shelf.Loose())
		report.CoolingPeriods += uint32(shelf.Cooling(s.env.History.Policy().ColdAfter, s.env.Now()))
	}
	return report
}
