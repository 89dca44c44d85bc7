// Package query answers questions about the map by asking the entity actors.
package query

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/names"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// Engine is safe for concurrent use.
type Engine struct {
	env      *actors.Env
	changes  changeHub
	nodes    *lastFew[nodesKey, catalog.Listing]
	bindings *lastFew[nodesKey, []calls.Binding]
	names    *lastFew[namesKey, *names.Names]
}

// New returns an engine that asks through this member.
func New(env *actors.Env) *Engine {
	return &Engine{
		env:      env,
		nodes:    newLastFew[nodesKey](env.Caches, func(listing catalog.Listing) int { return len(listing.Kinds) }),
		bindings: newLastFew[nodesKey](env.Caches, func(bindings []calls.Binding) int { return len(bindings) }),
		names:    newLastFew[namesKey](env.Caches, (*names.Names).Len),
	}
}

// Now is the member's time, which relative ranges count from.
func (e *Engine) Now() time.Time { return e.env.Now() }

// Extent returns the span from the first window that any feed reported on to the last. Records with no time are left out.
func (e *Engine) Extent(ctx context.Context) (topology.Range, error) {
	var extent topology.Range
	for layer := range calls.Layer(calls.Layers) {
		manifest, err := catalog.Manifest(ctx, e.env.Store, layer)
		if err != nil {
			return topology.Range{}, err
		}
		extent = extent.Union(manifest.Heard[rollup.AnyFeed].Within(topology.Range{From: 1, To: topology.LastWindow + 1}).Extent())
	}
	return extent, nil
}

// Stored describes the Extent, with the gaps in it.
func (e *Engine) Stored(ctx context.Context) (*servicemap.Extent, error) {
	span, err := e.Extent(ctx)
	if err != nil {
		return nil, err
	}
	q, err := e.begin(ctx, Scope{Span: span})
	return &servicemap.Extent{Range: q.timeRange(), Now: e.Now().UTC(), Status: q.status("")}, err
}
