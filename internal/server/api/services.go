package api

import (
	"cmp"
	"context"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Named is the parameters that name a node.
type Named struct {
	ID      string `path:"id" maxLength:"4096" doc:"The node's id, percent-encoded."`
	Service string `query:"service" maxLength:"4096" doc:"Takes the place of id, for ids such as '..' that a browser or proxy would change in a path."`
}

func (n *Named) id() string { return cmp.Or(n.Service, n.ID) }

type serviceInput struct {
	Named
	Common
}

type aroundInput struct {
	Named
	Ordered
	Depth int `query:"depth" default:"1" minimum:"0" doc:"How many calls to follow; 0 for all."`
}

type blastInput struct {
	Named
	Filtered
	Depth      int    `query:"depth" minimum:"0" doc:"How many calls to follow; 0, the default, for all."`
	GroupBy    string `query:"group_by" doc:"Also tally by this property."`
	SkipTraces bool   `query:"skip_traces" doc:"Do not read whole traces to tell traced paths, which is quicker."`
}

type unhealthyInput struct {
	Named
	Hiding
	MinErrorRate float64 `query:"min_error_rate" default:"0.05" minimum:"0" maximum:"1" doc:"The share of failed requests from which a node is unhealthy."`
}

type searchInput struct {
	Filtered
	Text string `query:"q" maxLength:"4096" doc:"Part of a name, alias or property value; an address; or PROPERTY=VALUE. Empty finds all."`
}

type noInput struct{}

func (*noInput) scope(time.Time, Limits) (query.Scope, error) { return query.Scope{}, nil }

func (r *routes) addServices() {
	for name, side := range map[string]topology.Side{"callers": topology.In, "dependencies": topology.Out} {
		get(r, name, "/v1/services/{id}/"+name, "The map of a service's "+name,
			func(ctx context.Context, scope query.Scope, in *aroundInput) (*servicemap.Map, error) {
				return r.engine.Around(ctx, scope, in.id(), side, in.Depth)
			})
	}
	get(r, "blast-radius", "/v1/services/{id}/blast-radius", "What depends on a service",
		func(ctx context.Context, scope query.Scope, in *blastInput) (*servicemap.BlastRadius, error) {
			scope.GroupBy = in.GroupBy
			scope.SkipTraces = in.SkipTraces
			return r.engine.BlastRadius(ctx, scope, in.id(), in.Depth)
		})
	get(r, "unhealthy", "/v1/services/{id}/unhealthy", "A service's unhealthy dependencies, the deepest first",
		func(ctx context.Context, scope query.Scope, in *unhealthyInput) (*servicemap.UnhealthyDependencies, error) {
			return r.engine.Unhealthy(ctx, scope, in.id(), in.MinErrorRate)
		})
	get(r, "service", "/v1/services/{id}", "A service, with the history of its properties",
		func(ctx context.Context, scope query.Scope, in *serviceInput) (*servicemap.Service, error) {
			return r.engine.Service(ctx, scope, in.id())
		})
	get(r, "traffic", "/v1/services/{id}/traffic", "A service's traffic over time",
		func(ctx context.Context, scope query.Scope, in *serviceInput) (*servicemap.ServiceTraffic, error) {
			return r.engine.Traffic(ctx, scope, in.id())
		})
}

func (r *routes) addLookups() {
	get(r, "search", "/v1/search", "Find nodes", func(ctx context.Context, scope query.Scope, in *searchInput) (*servicemap.Matches, error) {
		return r.engine.Search(ctx, scope, in.Text)
	})
	get(r, "properties", "/v1/properties", "The properties that exist",
		func(ctx context.Context, scope query.Scope, _ *Filtered) (*servicemap.PropertyList, error) {
			return r.engine.Properties(ctx, scope)
		})
	get(r, "extent", "/v1/extent", "The range that has data", func(ctx context.Context, _ query.Scope, _ *noInput) (*servicemap.Extent, error) {
		return r.engine.Stored(ctx)
	})
}
