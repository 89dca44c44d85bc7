package intermediary

import (
	"context"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// FitOf returns the fit by which an intermediary's period was resolved, or nil if there is none.
func FitOf(ctx context.Context, store sinks.Store, name string, period topology.Period) (*messages.Fit, error) {
	memo, err := readMemo(ctx, store, name, period)
	if err == nil && memo.Leader != "" && memo.Leader != name {
		memo, err = readMemo(ctx, store, memo.Leader, period)
	}
	return memo.GetFit(), err
}

func readMemo(ctx context.Context, store sinks.Store, name string, period topology.Period) (*messages.PlanMemo, error) {
	memo := &messages.PlanMemo{}
	return memo, layout.Plan(name, period).Read(ctx, store, memo)
}

// replan completes the plan with its fit. It reports whether the period was last resolved by another plan, so that all
// its windows must be done again.
func (j *job) replan(ctx context.Context, m *messages.Resolve) (replanned bool, err error) {
	period := topology.Period(m.Period)
	next := &messages.PlanMemo{Leader: j.names[0], Fingerprint: j.plan.Fingerprint()}
	for _, name := range j.names {
		last, err := readMemo(ctx, j.env.Store, name, period)
		if err != nil {
			return false, err
		}
		next.Fit = nil
		next.Stale = false
		if name == next.Leader {
			if err := j.follow(ctx, m, last, next); err != nil {
				return false, err
			}
		}
		if last.Fingerprint == next.Fingerprint && last.Fit == next.Fit && last.Stale == next.Stale {
			continue
		}
		write, err := layout.Plan(name, period).Encode(next)
		if err != nil {
			return false, err
		}
		j.remember(write)
		replanned = replanned || last.Fingerprint != next.Fingerprint
	}
	return replanned, nil
}

// follow gives the plan and its memo a fit: the last one, unless the windows that it rests on have changed.
func (j *job) follow(ctx context.Context, m *messages.Resolve, last, next *messages.PlanMemo) (err error) {
	rhythms := j.plan.Rhythms()
	if rhythms != nil {
		outdated := last.Stale || last.Fit.GetBasis() != rhythms.Basis || topology.Window(m.FirstChanged) < rhythms.Span.To
		next.Fit = last.Fit
		next.Stale = outdated && m.Busy && (last.Fit == nil || last.Fit.Shape == rhythms.Shape)
		if outdated && !next.Stale {
			if next.Fit, err = j.fit(ctx, rhythms); err != nil {
				return err
			}
		}
	}
	// A debt stands until its payment is read back, because this round's memos may become durable only in part.
	if last.Stale || next.Stale {
		j.owed = &messages.OwedFit{Leader: m.Group[0], Period: m.Period}
	}
	if !j.plan.Follow(rhythms, next.Fit) {
		return nil
	}
	encoded, err := proto.Marshal(next.Fit)
	next.Fingerprint += xxh3.Hash(encoded)
	return err
}

func (j *job) fit(ctx context.Context, rhythms *topology.Rhythms) (*messages.Fit, error) {
	for from := rhythms.Span.From; from < rhythms.Span.To; from += spanAtOnce {
		span := topology.Span{From: from, To: min(from+spanAtOnce, rhythms.Span.To)}
		hops, err := j.fetch(ctx, span, nil)
		if err != nil {
			return nil, err
		}
		rhythms.Gather(span, hops)
	}
	return rhythms.Fit(), nil
}
