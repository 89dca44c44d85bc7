package query

import (
	"math"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const topUnnamed = 10

// unnamedTraffic measures what the inventory lacks.
type unnamedTraffic struct {
	all, unnamed uint64
	byAddress    map[string]uint64
}

func (u *unnamedTraffic) add(link *topology.Link, bytes uint64) {
	u.all = saturate.Add(u.all, bytes)
	if !link.Caller.Kind().Unnamed() && !link.Callee.Kind().Unnamed() {
		return
	}
	u.unnamed = saturate.Add(u.unnamed, bytes)
	if u.byAddress == nil {
		u.byAddress = map[string]uint64{}
	}
	for _, endpoint := range [2]topology.Endpoint{link.Caller, link.Callee} {
		if endpoint.Kind().Unnamed() && endpoint != topology.WholeInternet {
			u.byAddress[endpoint.Name()] = saturate.Add(u.byAddress[endpoint.Name()], bytes)
		}
	}
}

func (u *unnamedTraffic) report() *servicemap.Unnamed {
	top := make([]servicemap.UnnamedAddress, 0, len(u.byAddress))
	for address, bytes := range u.byAddress {
		top = append(top, servicemap.UnnamedAddress{Address: address, Bytes: bytes})
	}
	sortByKey(top, func(a *servicemap.UnnamedAddress) Key { return Key{Rank: math.MaxUint64 - a.Bytes, First: a.Address} })
	return &servicemap.Unnamed{Share: float64(u.unnamed) / float64(max(u.all, 1)), Top: top[:min(len(top), topUnnamed)]}
}
