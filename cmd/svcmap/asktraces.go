package main

import (
	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func traceQuestions() []*cobra.Command {
	return []*cobra.Command{
		question[servicemap.RequestPaths, *servicemap.RequestPaths]{
			use: "request-paths SERVICE", short: "List the paths that traced requests took through a service", path: servicePath + "/request-paths",
			arguments: []string{"service"}, table: render.RequestPaths,
			parameters: []parameter{{"endpoint", "", "only the requests to this `route` or method"}, limitParameter("20")},
		}.command(),
		question[servicemap.TraceExamples, *servicemap.TraceExamples]{
			use: "example-traces CALLER CALLEE", short: "List traces that hold a call of an edge, failed and slow ones first", path: "/v1/example-traces",
			arguments: []string{"source", "target"}, table: render.TraceExamples, parameters: []parameter{limitParameter("20")},
		}.command(),
	}
}
