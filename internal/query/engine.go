// Package query answers questions about the map by asking the entity actors.
package query

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/catalog"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/topology"
)

// Engine is safe for concurrent use.
type Engine struct {
	env     *actors.Env
	changes changeHub
	names   namesCache
}

// New returns an engine that asks through this member.
func New(env *actors.Env) *Engine { return &Engine{env: env} }

// Now is the member's time, which relative ranges count from.
func (e *Engine) Now() time.Time { return e.env.Now() }

// Extent returns the span from the first window that any feed reported on to the last. Records with no time are left out.
func (e *Engine) Extent(ctx context.Context) (topology.Span, error) {
	all := topology.Span{To: topology.LastWindow + 1}
	coverage, err := catalog.Coverage(ctx, e.env.Store, all)
	windows := slices.Collect(maps.Keys(coverage))
	for _, layer := range calls.CallLayers() {
		counters, failure := catalog.Counters(ctx, e.env.Store, layer, all)
		windows, err = slices.AppendSeq(windows, maps.Keys(counters)), errors.Join(err, failure)
	}
	if windows = slices.DeleteFunc(windows, func(w topology.Window) bool { return w == 0 }); len(windows) == 0 {
		return topology.Span{}, err
	}
	return topology.Span{From: slices.Min(windows), To: slices.Max(windows) + 1}, err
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
