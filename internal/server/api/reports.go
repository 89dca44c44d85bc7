package api

import (
	"errors"
	"math"
	"strings"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func reportQueries() []Query {
	return []Query{
		define(Query{
			ID: "unused", Path: "/v1/reports/unused",
			Summary: "Nodes that nobody has called, by default in 90 days",
			Days:    90,
			Help: map[string]string{
				"filter": "list only the nodes with {PROPERTY=VALUE} or PROPERTY!=VALUE; repeatable",
				"hide": "take the callers with {PROPERTY=VALUE} for probes, " +
					"as those with role=monitoring or role=probe are; repeatable",
			},
			Command: Command{
				Name: "unused", Group: Reports,
				Short:    "List the services that nobody has called for a time, probes aside",
				Examples: []string{"svcmap unused --from -30d"},
			},
		}, byScope[Filtered]((*query.Engine).Unused), render.Unused),
		define(Query{
			ID: "shares", Path: "/v1/services/{id}/shares",
			Summary: "Each caller's share over time, by default in 30 days",
			Days:    30,
			Command: Command{
				Name: "shares", Group: Reports,
				Short:    "Print each caller's share of a service over time, and who still calls it",
				Examples: []string{"svcmap shares legacy-api --from -90d --hide role=monitoring"},
			},
		}, shares, render.Shares),
		define(Query{
			ID: "transfer-cost", Path: "/v1/reports/cost",
			Summary: "Bytes and cost across zones and NAT gateways",
			Command: Command{
				Name: "cost", Group: Reports, Short: "Price the traffic across zones and through NAT gateways",
				Examples: []string{"svcmap cost --from -30d --group-by owner"},
			},
		}, transferCost, render.TransferCost),
		policiesQuery(),
		define(Query{
			ID: "agents", Path: "/v1/agents", Summary: "The agents, and when each was last heard",
			Command: Command{
				Name: "agents", Group: Reports, Short: "List the agents, and say which are silent",
				Examples: []string{"svcmap agents"},
			},
		}, byScope[Common]((*query.Engine).Agents), render.Agents),
	}
}

type sharesInput struct {
	Named
	Hiding
	Steps int `query:"steps" default:"6" minimum:"1" maximum:"100" help:"cut the time into {N} steps"`
}

func shares(r request[sharesInput]) (*servicemap.CallerShares, error) {
	return r.engine.Shares(r.ctx, r.scope, r.in.id(), r.in.Steps)
}

type costInput struct {
	Filtered
	GroupBy        string  `query:"group_by" help:"merge the nodes that share a {property}"`
	CrossZonePrice float64 `query:"cross_zone_price" default:"0.02" minimum:"0" maximum:"1000000" help:"{price} of a GiB between zones, with what both ends pay"`
	NATPrice       float64 `query:"nat_price" default:"0.045" minimum:"0" maximum:"1000000" help:"{price} of a GiB through a NAT gateway"`
}

func (in *costInput) scope(t terms) (query.Scope, error) {
	scope, err := in.Filtered.scope(t)
	scope.GroupBy = strings.TrimSpace(in.GroupBy)
	if math.IsNaN(in.CrossZonePrice + in.NATPrice) {
		err = errors.New("a price is not a number")
	}
	return scope, err
}

func transferCost(r request[costInput]) (*servicemap.TransferCost, error) {
	prices := servicemap.Prices{CrossZone: r.in.CrossZonePrice, NAT: r.in.NATPrice}
	return r.engine.TransferCost(r.ctx, r.scope, prices)
}
