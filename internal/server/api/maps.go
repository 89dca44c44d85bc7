package api

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func mapQueries() []Query {
	return []Query{
		define(Query{
			ID: "graph", Path: "/v1/graph", Summary: "The map",
			Command: Command{
				Name: "graph", Group: WholeMap, Short: "Print a server's map",
				Examples: []string{
					"svcmap graph --from -24h --group-by owner",
					"svcmap graph --filter owner=shop --format mermaid",
				},
			},
		}, byScope[Ordered]((*query.Engine).Map), nil),
		topEdgesQuery(),
		topServicesQuery(),
		define(Query{
			ID: "denied", Path: "/v1/denied", Summary: "Blocked attempts",
			Command: Command{
				Name: "denied", Group: WholeMap, Short: "List blocked attempts",
				Examples: []string{"svcmap denied --from -24h"},
			},
		}, denied, render.Denied),
		define(Query{
			ID: "tier-inversions", Path: "/v1/tier-inversions",
			Summary: "Nodes that depend on a less critical tier",
			Command: Command{
				Name: "tier-inversions", Group: WholeMap,
				Short:    "List the services that depend on a less critical tier",
				Examples: []string{"svcmap tier-inversions --max-tier 1"},
			},
		}, tierInversions, render.TierInversions),
		define(Query{
			ID: "cycles", Path: "/v1/cycles", Summary: "Nodes that depend on each other",
			Command: Command{
				Name: "cycles", Group: WholeMap, Short: "List the services that depend on each other",
				Examples: []string{"svcmap cycles --from -7d"},
			},
		}, byScope[Mapped]((*query.Engine).Cycles), render.Cycles),
		define(Query{
			ID: "coverage", Path: "/v1/coverage", Summary: "What each layer sees and misses",
			Command: Command{
				Name: "coverage", Group: WholeMap, Short: "Say what each layer sees and misses",
				Examples: []string{"svcmap coverage --from -24h"},
			},
		}, byScope[Filtered]((*query.Engine).Coverage), render.Coverage),
		define(Query{
			ID: "search", Path: "/v1/search", Summary: "Find nodes",
			Command: Command{
				Name: "search", Group: WholeMap, Short: "Find services by name, address or property",
				Examples: []string{"svcmap search 10.0.1.7"},
			},
		}, search, render.Matches),
		define(Query{
			ID: "properties", Path: "/v1/properties", Summary: "The properties that exist",
			Command: Command{
				Name: "properties", Group: WholeMap, Short: "List the properties that services have",
				Examples: []string{"svcmap properties"},
				Without:  []string{"limit"},
			},
		}, byScope[Filtered]((*query.Engine).Properties), render.Properties),
		define(Query{
			ID: "extent", Path: "/v1/extent", Summary: "The range that has data",
		}, extent, nil),
		diffQuery(),
	}
}

func denied(r request[Ordered]) (*servicemap.Map, error) {
	r.scope.View = topology.Denials
	return r.engine.Map(r.ctx, r.scope)
}

type tierInput struct {
	Filtered
	MaxTier int `query:"max_tier" default:"-1" help:"only callers whose tier number is at most {N}; -1 for all"`
}

func tierInversions(r request[tierInput]) (*servicemap.Map, error) {
	return r.engine.TierInversions(r.ctx, r.scope, r.in.MaxTier)
}

type searchInput struct {
	Filtered
	Text string `query:"q" maxLength:"4096" argument:"TEXT" doc:"Part of a name, alias or property value; an address; or PROPERTY=VALUE. Empty finds all."`
}

func search(r request[searchInput]) (*servicemap.Matches, error) {
	return r.engine.Search(r.ctx, r.scope, r.in.Text)
}

func extent(r request[noInput]) (*servicemap.Extent, error) {
	return r.engine.Stored(r.ctx)
}
