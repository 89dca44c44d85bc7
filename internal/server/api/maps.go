package api

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const defaultTop = 20

func (r *routes) addMaps() {
	get(r, "graph", "/v1/graph", "The map", func(ctx context.Context, scope query.Scope, _ *Ordered) (*servicemap.Map, error) {
		return r.engine.Map(ctx, scope)
	})
	get(r, "top-edges", "/v1/top-edges", "The busiest edges", func(ctx context.Context, scope query.Scope, in *Ordered) (*servicemap.Map, error) {
		scope.Order = cmp.Or(scope.Order, query.ByBytes)
		scope.Page.Limit = in.limitOr(defaultTop)
		return r.engine.Map(ctx, scope)
	})
	get(r, "denied", "/v1/denied", "Blocked attempts", func(ctx context.Context, scope query.Scope, _ *Ordered) (*servicemap.Map, error) {
		scope.View = topology.Denials
		return r.engine.Map(ctx, scope)
	})
	get(r, "cycles", "/v1/cycles", "Nodes that depend on each other", func(ctx context.Context, scope query.Scope, _ *Mapped) (*servicemap.Cycles, error) {
		return r.engine.Cycles(ctx, scope)
	})
	get(r, "coverage", "/v1/coverage", "What each layer sees and misses", func(ctx context.Context, scope query.Scope, _ *Filtered) (*servicemap.Coverage, error) {
		return r.engine.Coverage(ctx, scope)
	})
	get(r, "tier-inversions", "/v1/tier-inversions", "Nodes that depend on a less critical tier",
		func(ctx context.Context, scope query.Scope, in *tierInput) (*servicemap.Map, error) {
			return r.engine.TierInversions(ctx, scope, in.MaxTier)
		})
	get(r, "diff", "/v1/diff", "How the map changed", func(ctx context.Context, scope query.Scope, in *diffInput) (*servicemap.CheckedDiff, error) {
		check := query.Check{Service: in.Service, Rules: in.rules, MinRequests: in.MinRequests}
		return r.engine.Diff(ctx, scope, query.Baseline{Span: in.mark.Before, Factor: in.Factor}, check)
	})
}

type tierInput struct {
	Filtered
	MaxTier int `query:"max_tier" default:"-1" doc:"Only callers whose tier number is at most this; -1 for all."`
}

type diffInput struct {
	Mapped
	BeforeFrom string  `query:"before_from" doc:"Default: as long before before_to as from is before to."`
	BeforeTo   string  `query:"before_to" doc:"Default: from."`
	Factor     float64 `query:"factor" default:"2" minimum:"1" doc:"How many times higher or lower the rate of bytes or requests must be for an edge to have changed."`

	Service     string   `query:"service" maxLength:"4096" doc:"Only the edges to, from or through this node."`
	FailOn      []string `query:"fail_on,explode" maxItems:"100" doc:"Rules for a verdict, with commas: added, removed, changed, error-rate=5%, error-rate-rise=1%, p99=500ms, p99-rise=100ms or 50%, and likewise p50 and p90."`
	MinRequests uint64   `query:"min_requests" default:"20" doc:"The fewest requests on which an edge is judged by a threshold."`
	rules       []query.Rule
}

// Resolve implements huma.Resolver. Huma passes over an empty fail_on, which would then check nothing.
func (in *diffInput) Resolve(ctx huma.Context) []error {
	address := ctx.URL()
	in.FailOn = address.Query()["fail_on"]
	return in.Mapped.Resolve(ctx)
}

func (in *diffInput) scope(now time.Time, limits Limits) (query.Scope, error) {
	scope, err := in.Mapped.scope(now, limits)
	if math.IsNaN(in.Factor) { // it passes for at least the minimum
		return scope, errors.New("factor is not a number")
	}
	if err == nil {
		in.rules, err = query.ParseRules(in.FailOn)
	}
	if err != nil || in.PageToken != "" {
		return scope, err
	}
	to := cmp.Or(in.BeforeTo, scope.Span.From.Start().Format(time.RFC3339))
	before, _, err := parseRange("before_", in.BeforeFrom, to, now, limits.MaxRange)
	if in.BeforeFrom == "" {
		before.From = before.To - min(scope.Span.To-scope.Span.From, before.To)
	}
	if err == nil && before.From == before.To {
		err = errors.New("the earlier range is empty; give before_from and before_to")
	}
	in.mark.Before = before
	return scope, err
}
