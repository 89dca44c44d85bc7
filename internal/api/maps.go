package api

import (
	"context"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func (r *routes) addMaps() {
	get(r, "graph", "/v1/graph", "The map", func(ctx context.Context, scope query.Scope, _ *Ordered) (*servicemap.Map, error) {
		return r.engine.Map(ctx, scope)
	})
}
