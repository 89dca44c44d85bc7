package window

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

var spareFlows = sync.Pool{New: func() any { return new([]topology.Flow) }}

// prepare makes the totals ready for a notice.
func (w *window) prepare(ctx context.Context, turn *messages.Turn, notice *messages.Notice) error {
	if w.epoch != turn.Epoch {
		w.state = state{epoch: turn.Epoch}
	}
	if err := w.load(ctx, anyRound); err != nil {
		return err
	}
	w.totals.Reconsider(notice.Nodes, notice.Whole)
	return nil
}

func (w *window) evidence(ctx context.Context, m *messages.GetEvidence) (*messages.Unheard, error) {
	if err := w.prepare(ctx, m.Turn, m.Notice); err != nil {
		return nil, err
	}
	w.gaveAll = w.totals.Unheard()
	return &messages.Unheard{Parts: slices.Collect(w.totals.Evidence())}, nil
}

// derive gives the deciders the evidence that is new, and returns the sheets of the nodes whose links have changed.
func (w *window) derive(ctx context.Context, m *messages.Derive) (*messages.Derived, error) {
	if err := w.prepare(ctx, m.Turn, m.Notice); err != nil {
		return nil, err
	}
	if w.totals.Empty() {
		return &messages.Derived{}, nil // a decider's notice may come for a shard with no traffic, or after it has expired
	}
	pooled := m.Pooled
	if w.totals.Unheard() {
		w.bindingsGiven = 0
	}
	if w.totals.Unheard() && !w.gaveAll { // it has been loaded again since
		pooled = nil
	}
	w.gaveAll = false
	deciders := decider.Client{Env: w.env, Cause: m.Turn.Cause}
	spare, _ := spareFlows.Get().(*[]topology.Flow)
	defer spareFlows.Put(spare)
	consult := func(evidence *messages.Sums, rowsOf aggregate.RowsOf) error {
		return deciders.Consult(ctx, pooled, w.at, evidence, rowsOf, w.decisions)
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
	derived.Report.Agents = maps.Clone(w.totals.Agents())
	derived.Bindings = w.totals.Bindings()[w.bindingsGiven:]
	w.bindingsGiven += len(derived.Bindings)
	derived.Outward = change.Outward
	return derived, nil
}
