package api

import (
	"context"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const defaultPaths = 10

// Pair is the parameters that name two nodes.
type Pair struct {
	Source string `query:"source" required:"true" maxLength:"4096" doc:"The caller's id."`
	Target string `query:"target" required:"true" maxLength:"4096" doc:"The callee's id."`
}

type edgeInput struct {
	Pair
	Common
	Viewed
}

type pathsInput struct {
	Pair
	Hiding
	Hops  bool `query:"hops" doc:"Follow the physical hops."`
	Depth int  `query:"depth" minimum:"0" doc:"The most calls on a path; 0, the default, for any number."`
}

func (r *routes) addPairs() {
	get(r, "paths", "/v1/paths", "How one node reaches another", func(ctx context.Context, scope query.Scope, in *pathsInput) (*servicemap.Paths, error) {
		(&Viewed{Hops: in.Hops}).apply(&scope)
		scope.Page.Limit = in.limitOr(defaultPaths)
		return r.engine.Paths(ctx, scope, in.Source, in.Target, in.Depth)
	})
	get(r, "history", "/v1/history", "An edge over time", func(ctx context.Context, scope query.Scope, in *edgeInput) (*servicemap.History, error) {
		in.apply(&scope)
		return r.engine.History(ctx, scope, in.Source, in.Target)
	})
	get(r, "explain", "/v1/explain", "Why an edge exists", func(ctx context.Context, scope query.Scope, in *edgeInput) (*servicemap.Explanation, error) {
		in.apply(&scope)
		return r.engine.Explain(ctx, scope, in.Source, in.Target)
	})
}
