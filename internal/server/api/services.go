package api

import (
	"cmp"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func serviceQueries() []Query {
	return []Query{
		define(Query{
			ID: "dependencies", Path: "/v1/services/{id}/dependencies",
			Summary: "The map of a service's dependencies",
			Command: Command{
				Name: "dependencies", Group: ServiceOrEdge, Short: "Print what a service calls",
				Examples: []string{"svcmap dependencies checkout --depth 2"},
			},
		}, around(topology.Out), nil),
		define(Query{
			ID: "callers", Path: "/v1/services/{id}/callers", Summary: "The map of a service's callers",
			Command: Command{
				Name: "callers", Group: ServiceOrEdge, Short: "Print what calls a service",
				Examples: []string{"svcmap callers payments --from -7d"},
			},
		}, around(topology.In), render.Callers),
		define(Query{
			ID: "blast-radius", Path: "/v1/services/{id}/blast-radius", Summary: "What depends on a service",
			Command: Command{
				Name: "blast-radius", Group: ServiceOrEdge, Short: "Say who suffers if a service fails",
				Examples: []string{"svcmap blast-radius payments --group-by owner"},
			},
		}, blastRadius, render.BlastRadius),
		define(Query{
			ID: "unhealthy", Path: "/v1/services/{id}/unhealthy",
			Summary: "A service's unhealthy dependencies, the deepest first",
			Command: Command{
				Name: "unhealthy", Group: ServiceOrEdge, Short: "Find the deepest unhealthy dependency of a service",
				Examples: []string{"svcmap unhealthy web --from -15m"},
			},
		}, unhealthy, render.Unhealthy),
		define(Query{
			ID: "service", Path: "/v1/services/{id}", Summary: "A service, with the history of its properties",
			Command: Command{
				Name: "service", Group: ServiceOrEdge, Short: "Describe a service, with the history of its properties",
				Examples: []string{"svcmap service checkout --from -7d"},
				Without:  []string{"limit"},
			},
		}, service, render.Service),
		define(Query{
			ID: "traffic", Path: "/v1/services/{id}/traffic", Summary: "A service's traffic over time",
		}, traffic, nil),
	}
}

// Named is the parameters that name a node.
type Named struct {
	ID      string `path:"id" maxLength:"4096" doc:"The node's id, percent-encoded."`
	Service string `query:"service" maxLength:"4096" argument:"SERVICE" doc:"Takes the place of id, for ids such as '..' that a browser or proxy would change in a path."`
}

func (n *Named) id() string { return cmp.Or(n.Service, n.ID) }

type aroundInput struct {
	Named
	Ordered
	Depth int `query:"depth" default:"1" minimum:"0" help:"how many calls to follow; 0 for all"`
}

func around(side topology.Side) func(request[aroundInput]) (*servicemap.Map, error) {
	return func(r request[aroundInput]) (*servicemap.Map, error) {
		return r.engine.Around(r.ctx, r.scope, r.in.id(), side, r.in.Depth)
	}
}

type blastInput struct {
	Named
	Filtered
	Depth      int    `query:"depth" minimum:"0" help:"how many calls to follow; 0 for all"`
	GroupBy    string `query:"group_by" help:"also tally by this {property}"`
	SkipTraces bool   `query:"skip_traces" help:"do not read whole traces to tell traced paths, which is quicker"`
}

func blastRadius(r request[blastInput]) (*servicemap.BlastRadius, error) {
	r.scope.GroupBy = r.in.GroupBy
	r.scope.SkipTraces = r.in.SkipTraces
	return r.engine.BlastRadius(r.ctx, r.scope, r.in.id(), r.in.Depth)
}

type unhealthyInput struct {
	Named
	Hiding
	MinErrorRate float64 `query:"min_error_rate" default:"0.05" minimum:"0" maximum:"1" help:"the {share} of failed requests from which a node is unhealthy"`
}

func unhealthy(r request[unhealthyInput]) (*servicemap.UnhealthyDependencies, error) {
	return r.engine.Unhealthy(r.ctx, r.scope, r.in.id(), r.in.MinErrorRate)
}

type serviceInput struct {
	Named
	Common
}

func service(r request[serviceInput]) (*servicemap.Service, error) {
	return r.engine.Service(r.ctx, r.scope, r.in.id())
}

func traffic(r request[serviceInput]) (*servicemap.ServiceTraffic, error) {
	return r.engine.Traffic(r.ctx, r.scope, r.in.id())
}
