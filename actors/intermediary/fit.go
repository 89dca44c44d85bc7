package intermediary

import (
	"context"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/resolve"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// FitOf returns the fit by which an intermediary's period was resolved, or nil if there is none.
func FitOf(ctx context.Context, store sinks.Store, name string, period topology.Period) (*messages.Fit, error) {
	checkpoint, err := readCheckpoint(ctx, store, name, period)
	if err == nil && checkpoint.Leader != "" && checkpoint.Leader != name {
		checkpoint, err = readCheckpoint(ctx, store, checkpoint.Leader, period)
	}
	return checkpoint.GetFit(), err
}

func readCheckpoint(ctx context.Context, store sinks.Store, name string, period topology.Period) (*messages.PlanCheckpoint, error) {
	checkpoint := &messages.PlanCheckpoint{}
	return checkpoint, layout.Plan(name, period).Read(ctx, store, checkpoint)
}

// replan completes the plan with its fit, and returns the writes of the plans. It reports whether the period was last
// resolved by another plan, so that all its windows must be done again.
func (j *job) replan(ctx context.Context) (plans *messages.Output, replanned bool, err error) {
	next := &messages.PlanCheckpoint{Leader: j.names[0], Fingerprint: j.plan.Fingerprint(), Lane: j.Turn.Lane}
	if err := j.follow(ctx, j.plans[0], next); err != nil {
		return nil, false, err
	}
	plans = &messages.Output{}
	for i, last := range j.plans {
		if i > 0 {
			next.Fit = nil
		}
		if last.Fingerprint == next.Fingerprint && last.Fit == next.Fit && last.Lane == next.Lane && !last.Stale {
			continue
		}
		at := layout.Plan(j.names[i], j.period)
		if last.Fingerprint != next.Fingerprint {
			replanned = true
			// Until all windows are done, the period matches neither plan.
			between, err := at.Encode(&messages.PlanCheckpoint{Leader: last.Leader, Fit: last.Fit, Stale: true, Lane: next.Lane})
			if err != nil {
				return nil, false, err
			}
			plans.First = append(plans.First, between)
		}
		write, err := at.Encode(next)
		if err != nil {
			return nil, false, err
		}
		plans.Last = append(plans.Last, write)
	}
	return plans, replanned, nil
}

// follow gives the plan and its checkpoint a fit: the last one, unless the windows that it rests on have changed.
func (j *job) follow(ctx context.Context, last, next *messages.PlanCheckpoint) (err error) {
	rhythms := j.plan.Rhythms()
	if rhythms != nil {
		next.Fit = last.Fit
		if last.Stale || last.Fit.GetBasis() != rhythms.Basis || topology.Window(j.FirstChanged) < rhythms.Span.To {
			if next.Fit, err = j.fit(ctx, rhythms); err != nil {
				return err
			}
		}
	}
	if !j.plan.Follow(rhythms, next.Fit) {
		return nil
	}
	encoded, err := proto.Marshal(next.Fit)
	next.Fingerprint += xxh3.Hash(encoded)
	return err
}

func (j *job) fit(ctx context.Context, rhythms *resolve.Rhythms) (*messages.Fit, error) {
	for from := rhythms.Span.From; from < rhythms.Span.To; from += spanAtOnce {
		span := topology.Range{From: from, To: min(from+spanAtOnce, rhythms.Span.To)}
		hops, err := j.fetch(ctx, span, nil)
		if err != nil {
			return nil, err
		}
		rhythms.Gather(span, hops)
	}
	return rhythms.Fit(), nil
}
