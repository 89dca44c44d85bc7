package api

import (
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func traceQueries() []Query {
	return []Query{
		define(Query{
			ID: "request-paths", Path: "/v1/services/{id}/request-paths",
			Summary: "The paths that traced requests took through a service",
			Limit:   20,
			Command: Command{
				Name: "request-paths", Group: ServiceOrEdge,
				Short:    "List the paths that traced requests took through a service",
				Examples: []string{"svcmap request-paths checkout --limit 5"},
			},
		}, requestPaths, render.RequestPaths),
		define(Query{
			ID: "example-traces", Path: "/v1/example-traces", Summary: "Traces that hold a call of an edge",
			Limit: 20,
			Command: Command{
				Name: "example-traces", Group: ServiceOrEdge,
				Short:    "List traces that hold a call of an edge, failed and slow ones first",
				Examples: []string{"svcmap example-traces checkout payments --from -15m"},
			},
		}, exampleTraces, render.TraceExamples),
	}
}

type requestPathsInput struct {
	Named
	Common
	Endpoint string `query:"endpoint" maxLength:"4096" help:"only the requests to this {route} or method"`
}

func requestPaths(r request[requestPathsInput]) (*servicemap.RequestPaths, error) {
	return r.engine.RequestPaths(r.ctx, r.scope, r.in.id(), r.in.Endpoint)
}

type examplesInput struct {
	Pair
	Common
}

func exampleTraces(r request[examplesInput]) (*servicemap.TraceExamples, error) {
	return r.engine.TraceExamples(r.ctx, r.scope, r.in.Source, r.in.Target)
}
