package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/sse"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

type subscriptionKey struct{}

func (r *routes) addChanges() {
	operation := huma.Operation{
		OperationID: "changes", Method: http.MethodGet, Path: "/v1/changes", Tags: []string{"queries"},
		Summary: "Changes to the map of the last hour, as they happen", Middlewares: huma.Middlewares{r.subscribe},
	}
	events := map[string]any{
		"edge_added": servicemap.EdgeAdded{}, "edge_removed": servicemap.EdgeRemoved{},
		"properties_changed": servicemap.NodeChange{}, "freshness": servicemap.Heartbeat{},
	}
	sse.Register(r.api, operation, events, func(ctx context.Context, _ *struct{}, send sse.Sender) {
		for batch := range ctx.Value(subscriptionKey{}).(<-chan query.Batch) {
			for _, event := range batch {
				if ctx.Err() != nil || send.Data(event) != nil {
					return
				}
			}
		}
	})
}

// subscribe runs before the stream's status is sent, so that it can still refuse.
func (r *routes) subscribe(ctx huma.Context, next func(huma.Context)) {
	batches, err := r.engine.Subscribe(ctx.Context())
	if err != nil {
		ctx.SetHeader("Retry-After", "10")
		_ = huma.WriteErr(r.api, ctx, http.StatusServiceUnavailable, err.Error())
		return
	}
	ctx.SetHeader("Cache-Control", "no-store")
	ctx.SetHeader("X-Accel-Buffering", "no") // or nginx holds the events back
	next(huma.WithValue(ctx, subscriptionKey{}, batches))
}
