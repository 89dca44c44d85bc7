package intermediary

import (
	"context"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/topology"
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
	stored, err := layout.Plan(name, period).Get(ctx, store)
	if err != nil {
		return nil, err
	}
	memo := &messages.PlanMemo{}
	return memo, proto.Unmarshal(stored, memo)
}

// replan completes the plan with its fit. It reports whether the period was last resolved by another plan, so that all
// its windows must be done again.
func (j *job) replan(ctx context.Context, m *messages.Resolve) (replanned bool, err error) {
	period, next := topology.Period(m.Period), &messages.PlanMemo{Leader: j.names[0], Fingerprint: j.plan.Fingerprint()}
	for _, name := range j.names {
		last, err := readMemo(ctx, j.env.Store, name, period)
		if err != nil {
			return false, err
		}
		if next.Fit = nil; name == next.Leader {
			if err := j.follow(ctx, next, last.Fit, topology.Window(m.FirstChanged)); err != nil {
				return false, err
			}
		}
		if last.Fingerprint == next.Fingerprint && last.Fit == next.Fit {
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
func (j *job) follow(ctx context.Context, memo *messages.PlanMemo, last *messages.Fit, firstChanged topology.Window) (err error) {
	rhythms := j.plan.Rhythms()
	if rhythms == nil {
		return nil
	}
	if memo.Fit = last; last.GetBasis() != rhythms.Basis || firstChanged < rhythms.Span.To {
		if memo.Fit, err = j.fit(ctx, rhythms); err != nil {
			return err
		}
	}
	if j.plan.Follow(rhythms, memo.Fit) {
		var encoded []byte
		encoded, err = proto.Marshal(memo.Fit)
		memo.Fingerprint += xxh3.Hash(encoded)
	}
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
