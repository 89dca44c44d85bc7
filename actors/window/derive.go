package window

import (
	"context"
	"maps"
	"sync"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

var spareFlows = sync.Pool{New: func() any { return new([]topology.Flow) }}

// derive gives the deciders the evidence that is new, and returns the sheets of the nodes whose links have changed.
func (w *window) derive(ctx context.Context, m *messages.Derive) (*messages.Derived, error) {
	if w.epoch != m.Turn.Epoch {
		w.state = state{epoch: m.Turn.Epoch}
	}
	if err := w.load(ctx, anyRound); err != nil {
		return nil, err
	}
	if w.totals.Empty() {
		return &messages.Derived{}, nil // a decider's notice may come for a shard with no traffic, or after it has expired
	}
	w.totals.Reconsider(m.Notice.Nodes, m.Notice.Whole)
	spare, _ := spareFlows.Get().(*[]topology.Flow)
	defer spareFlows.Put(spare)
	consult := func(evidence *messages.Sums, rowsOf aggregate.RowsOf) error {
		return decider.Consult(ctx, w.env, m.Turn.Cause, w.at, evidence, rowsOf, w.decisions)
	}
	change, err := w.totals.Derive((*spare)[:0], topology.Window(w.at.Window), w.decisions, consult)
	if err != nil {
		return nil, err
	}
	*spare = change.Flows
	w.env.Metrics.Rows.WithLabelValues(Name).Add(float64(len(change.Flows)))

	derived, err := w.publish(ctx, m.Turn, change)
	if err != nil {
		return nil, err
	}
	derived.Report = &messages.WindowReport{Window: w.at.Window, Feeds: maps.Clone(w.totals.Feeds())}
	derived.Outward = change.Outward
	return derived, nil
}
