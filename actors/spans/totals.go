package spans

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

const (
	// present bounds the age of the totals that are kept in memory. A backfill seldom returns to a window.
	present = 30 * time.Minute
	// rowBytes is about what a row takes in memory besides its stored form.
	rowBytes = 800
)

type storedTotals struct {
	*traces.Totals
	bytes int
}

func (p *pairer) totalsOf(ctx context.Context, w topology.Window) (*traces.Totals, error) {
	if kept, found := p.recent[w]; found {
		return kept.Totals, nil
	}
	return readTotals(ctx, p.env, p.at.Shard, w)
}

func readTotals(ctx context.Context, env *actors.Env, shard uint32, w topology.Window) (*traces.Totals, error) {
	stored := &messages.SpanTotals{}
	if err := layout.SpanTotals(shard, w).Read(ctx, env.Store, stored); err != nil {
		return nil, err
	}
	totals := &traces.Totals{
		Calls: calls.Table{}, Spans: stored.Spans, Unpaired: stored.Unpaired, Uncertain: stored.Uncertain,
	}
	return totals, totals.Calls.AddBlock(stored.Calls, false)
}
