package api

import (
	"context"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const defaultRequests = 20

type requestPathsInput struct {
	Named
	Common
	Endpoint string `query:"endpoint" maxLength:"4096" doc:"Only the requests to this route or method of the service."`
}

type examplesInput struct {
	Pair
	Common
}

func (r *routes) addRequests() {
	get(r, "request-paths", "/v1/services/{id}/request-paths", "The paths that traced requests took through a service",
		func(ctx context.Context, scope query.Scope, in *requestPathsInput) (*servicemap.RequestPaths, error) {
			scope.Page.Limit = in.limitOr(defaultRequests)
			return r.engine.RequestPaths(ctx, scope, in.id(), in.Endpoint)
		})
	get(r, "example-traces", "/v1/example-traces", "Traces that hold a call of an edge",
		func(ctx context.Context, scope query.Scope, in *examplesInput) (*servicemap.TraceExamples, error) {
			scope.Page.Limit = in.limitOr(defaultRequests)
			return r.engine.TraceExamples(ctx, scope, in.Source, in.Target)
		})
}
