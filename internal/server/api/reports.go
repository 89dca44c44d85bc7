package api

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const defaultIdleDays, defaultShareDays = 90, 30

type sharesInput struct {
	Named
	Hiding
	Steps int `query:"steps" default:"6" minimum:"1" maximum:"100" doc:"The most steps of time."`
}

func (in *sharesInput) scope(now time.Time, limits Limits) (query.Scope, error) {
	in.startByDefault(defaultShareDays, now)
	return in.Hiding.scope(now, limits)
}

type unusedInput struct{ Filtered }

func (in *unusedInput) scope(now time.Time, limits Limits) (query.Scope, error) {
	in.startByDefault(defaultIdleDays, now)
	return in.Filtered.scope(now, limits)
}

type costInput struct {
	Filtered
	GroupBy        string  `query:"group_by" doc:"Merge the nodes that share this property."`
	CrossZonePrice float64 `query:"cross_zone_price" default:"0.02" minimum:"0" maximum:"1000000" doc:"For 2^30 bytes between zones, with what both ends pay."`
	NATPrice       float64 `query:"nat_price" default:"0.045" minimum:"0" maximum:"1000000" doc:"For 2^30 bytes through a NAT gateway."`
}

func (in *costInput) scope(now time.Time, limits Limits) (query.Scope, error) {
	scope, err := in.Filtered.scope(now, limits)
	scope.GroupBy = strings.TrimSpace(in.GroupBy)
	if math.IsNaN(in.CrossZonePrice + in.NATPrice) {
		err = errors.New("a price is not a number")
	}
	return scope, err
}

func (r *routes) addReports() {
	get(r, "unused", "/v1/reports/unused", "Nodes that nobody has called, by default in 90 days",
		func(ctx context.Context, scope query.Scope, _ *unusedInput) (*servicemap.UnusedServices, error) {
			return r.engine.Unused(ctx, scope)
		})
	get(r, "shares", "/v1/services/{id}/shares", "Each caller's share over time, by default in 30 days",
		func(ctx context.Context, scope query.Scope, in *sharesInput) (*servicemap.CallerShares, error) {
			return r.engine.Shares(ctx, scope, in.id(), in.Steps)
		})
	get(r, "transfer-cost", "/v1/reports/cost", "Bytes and cost across zones and NAT gateways",
		func(ctx context.Context, scope query.Scope, in *costInput) (*servicemap.TransferCost, error) {
			return r.engine.TransferCost(ctx, scope, servicemap.Prices{CrossZone: in.CrossZonePrice, NAT: in.NATPrice})
		})
}
