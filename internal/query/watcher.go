package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	watchedRange = time.Hour
	heartbeat    = 5 * time.Second
	// A look is followed by a pause, so that watching takes a bounded share of the time.
	shortestLookPause = 250 * time.Millisecond
	pausePerLook      = 10
	lookLimit         = time.Minute
)

// watcher turns the reports of progress into events about the map of the last hour.
type watcher struct {
	engine *Engine
	// graph is the map of span as it was last published, or nil.
	graph traverse.Graph
	span  topology.Range

	// What has been reported since: whether anything changed, whether the graph may have, and how often each node's properties did.
	changed, stale bool
	enriched       map[string]int
}

func (w *watcher) run(ctx context.Context, publish func(Batch)) {
	report := w.engine.env.Progress.Last()
	published := time.Time{}
	w.enriched = map[string]int{}
	for ctx.Err() == nil {
		for last := w.engine.env.Progress.Last(); report != last; {
			report = report.Next
			w.hear(report)
		}
		began := time.Now()
		batch, err := w.look(ctx)
		if err != nil && ctx.Err() == nil {
			w.engine.env.Logger.Warn("changes are delayed; trying again", "error", err)
		}
		if w.graph != nil && (len(batch) > 0 || w.changed || time.Since(published) >= heartbeat) {
			publish(append(batch, servicemap.Heartbeat{Freshness: *freshness(&report.State, w.engine.Now()), Changed: w.changed || len(batch) > 0}))
			w.changed = false
			published = time.Now()
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(shortestLookPause, pausePerLook*time.Since(began)), heartbeat)):
		}
	}
}

func (w *watcher) hear(progress *actors.Report) {
	w.changed = w.changed || progress.Changed
	w.stale = w.stale || progress.Changed
	for _, id := range progress.Enriched {
		w.enriched[id]++
	}
}

// look returns the events that are due. What it fails to read stays due, so no edge is said to be removed for that.
func (w *watcher) look(ctx context.Context) (Batch, error) {
	now := w.engine.Now()
	span := topology.Range{From: topology.WindowAt(now.Add(-watchedRange).Unix()), To: topology.WindowAt(now.Unix()) + 1}
	if w.stale = w.stale || span != w.span; !w.stale && len(w.enriched) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	q, err := w.engine.beginStrictly(ctx, Scope{Span: span, View: topology.Resolved})
	if err != nil {
		return nil, err
	}
	batch, err := w.propertyEvents(q)
	if err != nil || !w.stale {
		return batch, err
	}
	graph, err := q.calls()
	if err != nil {
		return batch, err
	}
	if w.graph != nil {
		lacking(graph, w.graph, func(pair servicemap.EdgeAdded) { batch = append(batch, pair) })
		lacking(w.graph, graph, func(pair servicemap.EdgeAdded) { batch = append(batch, servicemap.EdgeRemoved(pair)) })
	}
	w.graph = graph
	w.span = span
	w.stale = false
	return batch, nil
}

func (w *watcher) propertyEvents(q *inquiry) (batch Batch, err error) {
	ids := slices.Sorted(maps.Keys(w.enriched))
	histories, err := ask[*messages.PropertyHistory](q, actors.Each(ids, &messages.GetPropertyHistory{}))
	for i, history := range histories {
		for _, change := range nodeChanges(ids[i], history, len(history.Times)-w.enriched[ids[i]]) {
			batch = append(batch, change)
		}
		delete(w.enriched, ids[i])
	}
	return batch, err
}

// calls returns who calls whom, without the traffic.
func (q *inquiry) calls() (traverse.Graph, error) {
	ids, err := q.callers()
	if err != nil {
		return nil, err
	}
	nodes := make([]topology.Endpoint, len(ids))
	for i, id := range ids {
		nodes[i] = endpointOf(id, topology.Service)
	}
	level, err := q.peers(topology.Out, q.View)(nodes)
	graph := make(traverse.Graph, len(level))
	for i, peers := range level {
		graph[ids[i]] = idsOf(peers)
	}
	return graph, err
}

// lacking visits, in order, the pairs of one graph that another lacks.
func lacking(graph, other traverse.Graph, visit func(servicemap.EdgeAdded)) {
	for _, source := range slices.Sorted(maps.Keys(graph)) {
		if others := other[source]; !slices.Equal(graph[source], others) {
			for _, target := range graph[source] {
				if _, found := slices.BinarySearch(others, target); !found {
					visit(servicemap.EdgeAdded{Source: source, Target: target})
				}
			}
		}
	}
}
