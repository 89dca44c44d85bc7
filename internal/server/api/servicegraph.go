package api

import (
	"context"
	"io"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/query/export"
)

// ServiceGraphPath is what Prometheus scrapes.
const ServiceGraphPath = "/v1/exports/metrics"

const prometheusText = "text/plain; version=0.0.4; charset=utf-8"

// serviceGraph counts as it is scraped. Only one member of a cluster answers with series, so that none is doubled.
type serviceGraph struct {
	*routes
	turn     *semaphore.Weighted
	counters export.Counters
}

func (r *routes) addServiceGraph() {
	g := &serviceGraph{routes: r, turn: semaphore.NewWeighted(1)}
	q := Query{ID: "service-graph-metrics", Path: ServiceGraphPath, Summary: "The map as traces_service_graph_* metrics"}
	getText(r, q, prometheusText, func(asked request[noInput], w io.Writer) error { return g.scrape(asked.ctx, w) })
}

func (g *serviceGraph) scrape(ctx context.Context, w io.Writer) error {
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.turn.Release(1)
	if !g.engine.Leads("service-graph") {
		g.counters.Pause()
		_, err := io.WriteString(w, "# Another member has these series now. Scrape every member.\n")
		return err
	}
	now := g.engine.Now()
	within := func(span topology.Range) query.Scope {
		return query.Scope{Span: span, At: now, View: topology.Resolved, Allowance: g.limits.allowance()}
	}
	err := g.counters.Update(now, func(span topology.Range) ([]calls.Edge, error) {
		return g.engine.CallTotals(ctx, within(span))
	})
	if err != nil {
		return err
	}
	recent, err := g.engine.Graph(ctx, within(topology.RangeOf(now.Add(-time.Hour), now.Add(time.Second))))
	if err != nil {
		return err
	}
	return g.counters.WriteMetrics(w, recent)
}
