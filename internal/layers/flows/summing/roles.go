package summing

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// roleHash hashes all that inRole goes by.
func roleHash(roles *flow.Roles, end flow.End) uint64 {
	role := uint64(roles.Port)<<16 | uint64(roles.Kinds[end])<<8 | topology.Bit(roles.Caller == end)<<2
	return topology.Mix(role|topology.Bit(roles.Caller != flow.Unknown)<<1|topology.Bit(roles.Housed), 1)
}

// inRole gives a named end its kind, and an unnamed one the scope in which another machine may name it.
func (b *addressBook) inRole(endpoint topology.Endpoint, roles *flow.Roles, end flow.End) topology.Endpoint {
	switch {
	case endpoint.Kind() == topology.Address && roles.Caller != flow.Unknown && (end != roles.Caller || !roles.Housed):
		return endpoint.WithScope(scopeOf(roles, end))
	case endpoint.Kind().Unnamed() || roles.Kinds[end] == 0:
		return endpoint
	}
	kind := topology.Kind(roles.Kinds[end] - 1)
	if declared := b.inventory.Service(endpoint.Name()); declared != nil && declared.Kind != topology.Service {
		kind = declared.Kind
	}
	if kind.Intermediary() && topology.IsUpkeepPort(roles.Port) {
		kind = topology.Service
	}
	return endpoint.WithKind(kind)
}

func scopeOf(roles *flow.Roles, end flow.End) string {
	if end == roles.Caller {
		return topology.CallingScope
	}
	return topology.PortScope(roles.Port)
}

// claim returns the holder under which an end's name is kept for other machines' records, if it has one to give.
func (b *addressBook) claim(holder uint32, roles *flow.Roles, end flow.End) (uint32, bool) {
	endpoint := b.endpoints.Values[holder]
	if endpoint.Kind() == topology.Address || end == roles.Caller && !roles.Housed {
		return 0, false
	}
	if end == roles.Caller {
		_, network := endpoint.Place()
		endpoint = topology.NewEndpoint(topology.Service, topology.Reported, "", network)
	}
	return b.number(endpoint.WithScope(scopeOf(roles, end))), true
}
