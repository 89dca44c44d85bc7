package api

import (
	"cmp"
	"net/url"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const topLimit = 20

func topEdgesQuery() Query {
	return define(Query{
		ID: "top-edges", Path: "/v1/top-edges", Summary: "The busiest, slowest or most failing edges",
		Limit: topLimit,
		Help:  map[string]string{"order": "the {measure} to rank by: bytes, packets, requests, errors, error-rate, latency, callers or name (default: bytes; callers is only for services, and is their default)"},
		Command: Command{
			Name: "top", Group: WholeMap, Short: "List the busiest, slowest or most failing edges or services",
			Examples: []string{
				"svcmap top --order requests --limit 10",
				"svcmap top --order errors --from -15m",
				"svcmap top --services --order latency",
				"svcmap top --order callers",
			},
			Variant: &Variant{
				Query: topServicesQuery(), Switch: "services",
				Help:    "list services instead of edges, as a table or JSON; --order callers implies it",
				Implied: func(values url.Values) bool { return query.Order(values.Get("order")) == query.ByCallers },
			},
		},
	}, topEdges, nil)
}

func topEdges(r request[Ordered]) (*servicemap.Map, error) {
	r.scope.Order = cmp.Or(r.scope.Order, query.ByBytes)
	return r.engine.Map(r.ctx, r.scope)
}

func topServicesQuery() Query {
	return define(Query{
		ID: "top-services", Path: "/v1/top-services", Summary: "Services with their callers, requests, errors, latency and traffic",
		Limit: topLimit,
	}, topServices, render.Ranking)
}

type topServicesInput struct {
	Mapped
	Order string `query:"order" default:"callers" enum:"name,bytes,packets,requests,errors,error-rate,latency,callers" doc:"What comes first: the highest of a measure, or the least name."`
}

func topServices(r request[topServicesInput]) (*servicemap.ServiceRanking, error) {
	r.scope.Order = query.Order(r.in.Order)
	return r.engine.TopServices(r.ctx, r.scope)
}
