package query

import (
	"context"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// pricedBytes is the gigabyte that clouds bill.
const pricedBytes = 1 << 30

// TransferCost prices the physical hops that cross zones or enter NAT gateways.
func (e *Engine) TransferCost(ctx context.Context, scope Scope, prices servicemap.Prices) (*servicemap.TransferCost, error) {
	scope.Layers = []calls.Layer{calls.Network}
	q, err := e.begin(ctx, scope)
	if err != nil {
		return nil, err
	}
	answer := &servicemap.TransferCost{Range: q.timeRange(), Prices: prices, Hops: []servicemap.PricedHop{}}
	err = q.eachHop(func(hop servicemap.PricedHop) { charge(answer, hop) })
	answer.CrossZone.Cost = costOf(answer.CrossZone.Bytes, prices.CrossZone)
	answer.NAT.Cost = costOf(answer.NAT.Bytes, prices.NAT)
	answer.Cost = answer.CrossZone.Cost + answer.NAT.Cost
	sortByKey(answer.Hops, dearestFirst)
	var next string
	answer.Hops, next = cut(q.Page, answer.Hops, dearestFirst)
	answer.Status = q.status(next)
	return answer, err
}

// eachHop visits the hops with their bytes. A caller's are complete with its block, and a group's only at the end.
func (q *inquiry) eachHop(visit func(servicemap.PricedHop)) error {
	callers, err := q.callers()
	if err != nil {
		return err
	}
	list := q.newEdgeList(nil)
	bytes := map[servicemap.PricedHop]uint64{}
	flush := func() {
		for hop, n := range bytes {
			hop.Bytes = n
			visit(hop)
		}
		bytes = map[servicemap.PricedHop]uint64{}
	}
	defer flush()
	return q.readLinks(callers, q.selection(topology.Out, topology.Physical|1<<topology.Passing), func(blocks []*messages.Links) error {
		if q.needsProperties() {
			if err := q.learn(endpointsIn(blocks)); err != nil {
				return err
			}
		}
		for _, block := range blocks {
			flows := physicalOnly(topology.AppendFlows(nil, block, topology.Out))
			for i, counts := range topology.CountOnce(flows) {
				if link := &flows[i].Link; counts.Bytes > 0 && list.keeps(link) {
					hop := list.hopOf(link)
					bytes[hop] = saturate.Add(bytes[hop], counts.Bytes)
					if !slices.Contains(q.notes, acrossAccountsNote) && mayCrossAccounts(link) {
						q.note(acrossAccountsNote)
					}
				}
			}
			if q.GroupBy == "" {
				flush()
			}
		}
		return nil
	})
}

// physicalOnly drops the ends' own records of traffic that a gateway passed on, since its hops hold the same bytes.
func physicalOnly(flows []topology.Flow) []topology.Flow {
	endsOf := func(flow *topology.Flow) topology.Link {
		return topology.Link{Caller: flow.Caller, Callee: flow.Callee, Port: flow.Port}
	}
	passed := map[topology.Link]bool{}
	for i := range flows {
		if flows[i].Role == topology.Passing {
			passed[endsOf(&flows[i])] = true
		}
	}
	return slices.DeleteFunc(flows, func(flow topology.Flow) bool { return flow.Role != topology.Hop && passed[endsOf(&flow)] })
}

func (l *edgeList) hopOf(link *topology.Link) servicemap.PricedHop {
	hop := servicemap.PricedHop{
		Source: l.node(link.Caller), Target: l.node(link.Callee), SourceZone: zoneOf(link.Caller), TargetZone: zoneOf(link.Callee),
		// A gateway bills what it passes on, so the hop out of it is free.
		NAT: link.Callee.Kind() == topology.NATGateway,
	}
	outside := func(end topology.Endpoint, zone string) bool {
		return zone == "" && (end.Kind() == topology.Internet || end.Kind() == topology.External)
	}
	switch {
	case outside(link.Caller, hop.SourceZone) || outside(link.Callee, hop.TargetZone):
		hop.Crossing = servicemap.Outside
	case hop.SourceZone == "" || hop.TargetZone == "" || incomparableZones(hop.SourceZone, hop.TargetZone):
		hop.Crossing = servicemap.UnknownZone
	case hop.SourceZone == hop.TargetZone:
		hop.Crossing = servicemap.SameZone
	default:
		hop.Crossing = servicemap.CrossZone
	}
	return hop
}

// zoneOf is that of the address alone. The zones of a node's other addresses say nothing about it.
func zoneOf(end topology.Endpoint) string {
	zone, _ := end.Place()
	return zone
}

// charge adds a hop to the totals, and lists it unless it is known to be free.
func charge(answer *servicemap.TransferCost, hop servicemap.PricedHop) {
	switch hop.Crossing {
	case servicemap.SameZone:
		answer.SameZone.Bytes = saturate.Add(answer.SameZone.Bytes, hop.Bytes)
	case servicemap.UnknownZone:
		answer.UnknownZone.Bytes = saturate.Add(answer.UnknownZone.Bytes, hop.Bytes)
	case servicemap.CrossZone:
		answer.CrossZone.Bytes = saturate.Add(answer.CrossZone.Bytes, hop.Bytes)
		hop.Cost += costOf(hop.Bytes, answer.Prices.CrossZone)
	}
	if hop.NAT {
		answer.NAT.Bytes = saturate.Add(answer.NAT.Bytes, hop.Bytes)
		hop.Cost += costOf(hop.Bytes, answer.Prices.NAT)
	}
	if hop.NAT || hop.Crossing == servicemap.CrossZone || hop.Crossing == servicemap.UnknownZone {
		answer.Hops = append(answer.Hops, hop)
	}
}

func costOf(bytes uint64, price float64) float64 { return float64(bytes) / pricedBytes * price }

// dearestFirst puts the hops with no cost last, by their bytes. Positive floats sort as their bits do.
func dearestFirst(hop *servicemap.PricedHop) Key {
	key := Key{Rank: math.MaxUint64 - hop.Bytes, First: hop.Source + "\x00" + hop.SourceZone, Second: hop.Target + "\x00" + hop.TargetZone + "\x00" + hop.Crossing}
	if hop.Cost > 0 {
		key.Rank = math.MaxInt64 - math.Float64bits(hop.Cost)
	}
	return key
}
