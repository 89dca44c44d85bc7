package api

import (
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func pairQueries() []Query {
	return []Query{
		define(Query{
			ID: "paths", Path: "/v1/paths", Summary: "How one node reaches another",
			Limit: 10,
			Command: Command{
				Name: "path", Group: ServiceOrEdge, Short: "List the ways from one service to another, shortest first",
				Examples: []string{"svcmap path web payments"},
			},
		}, paths, render.Paths),
		define(Query{
			ID: "explain", Path: "/v1/explain", Summary: "Why an edge exists",
			Command: Command{
				Name: "explain", Group: ServiceOrEdge, Short: "Say why an edge exists, or what there is in its place",
				Examples: []string{"svcmap explain checkout payments"},
				Without:  []string{"limit"},
			},
		}, explain, render.Explanation),
		define(Query{
			ID: "history", Path: "/v1/history", Summary: "An edge over time",
			Command: Command{
				Name: "history", Group: ServiceOrEdge,
				Short:    "Print an edge's traffic over time, with first and last seen",
				Examples: []string{"svcmap history checkout payments --from -7d"},
				Without:  []string{"limit"},
			},
		}, history, render.History),
	}
}

// Pair is the parameters that name two nodes.
type Pair struct {
	Source string `query:"source" required:"true" maxLength:"4096" argument:"CALLER" doc:"The caller's id."`
	Target string `query:"target" required:"true" maxLength:"4096" argument:"CALLEE" doc:"The callee's id."`
}

type pathsInput struct {
	Pair
	Hiding
	Hops  bool `query:"hops" help:"use the physical hops, with intermediaries as nodes"`
	Depth int  `query:"depth" minimum:"0" help:"how many calls to follow; 0 for all"`
}

func paths(r request[pathsInput]) (*servicemap.Paths, error) {
	(&Viewed{Hops: r.in.Hops}).apply(&r.scope)
	return r.engine.Paths(r.ctx, r.scope, r.in.Source, r.in.Target, r.in.Depth)
}

type edgeInput struct {
	Pair
	Common
	Viewed
}

func explain(r request[edgeInput]) (*servicemap.Explanation, error) {
	r.in.apply(&r.scope)
	return r.engine.Explain(r.ctx, r.scope, r.in.Source, r.in.Target)
}

func history(r request[edgeInput]) (*servicemap.History, error) {
	r.in.apply(&r.scope)
	return r.engine.History(r.ctx, r.scope, r.in.Source, r.in.Target)
}
