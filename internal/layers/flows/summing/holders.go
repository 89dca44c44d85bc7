package summing

import (
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// holder returns who held one end's address when the flow started.
func (b *addressBook) holder(a *address, r *flow.Record, end flow.End) uint32 {
	if t := &b.tenures.Values[a.tenure()]; uint64(r.Start-int64(t.from)) < uint64(t.span) {
		return t.holder
	}
	return b.lookUp(a, r, end)
}

func (b *addressBook) lookUp(a *address, r *flow.Record, end flow.End) uint32 {
	var network, name string
	addr := r.Src
	if end == flow.Dst {
		addr = r.Dst
	}
	switch {
	case r.Labels == nil:
		network = b.inventory.NetworkOf(r.Observer)
	case end == flow.Src:
		network = r.Labels.SrcNetwork
		name = r.Labels.SrcName
	default:
		network = r.Labels.DstNetwork
		name = r.Labels.DstName
	}
	found, from, until := b.inventory.Lookup(addr, network, r.Start)
	t := tenure{from: clip(from), span: clip(until) - clip(from)}
	known := len(b.traits)
	if found != nil {
		t.holder = b.declared(found)
		t.overruled = name != "" && name != found.Service
	} else {
		endpoint := undeclared(addr, name, network)
		t.carried = endpoint.Kind() == topology.Service
		if r.Labels != nil && r.Labels.Roles != (flow.Roles{}) {
			endpoint = b.inRole(endpoint, &r.Labels.Roles, end)
			t.carried = r.Labels.Caller != flow.Unknown && !addr.IsLoopback() && !topology.IsPublic(addr)
		}
		t.holder = b.number(endpoint)
		b.traits[t.holder].nameless = endpoint.Kind() == topology.Address
	}
	if found != nil && found.Shared || b.inventory.HasPorts(addr) {
		b.share(t.holder, found, network)
	}
	if int(t.holder) >= known { // so the tenure is new too
		*a = address(b.tenures.Append(t))
	} else {
		*a = address(b.tenures.ID(t))
	}
	return t.holder
}

func undeclared(addr netip.Addr, name, network string) topology.Endpoint {
	kind := topology.Address
	switch public := topology.IsPublic(addr); {
	case name != "" && public:
		kind = topology.External
		network = ""
	case name != "":
		kind = topology.Service
	case public:
		kind = topology.Internet
		network = ""
	}
	if name == "" {
		name = addr.String()
	}
	return topology.NewEndpoint(kind, plain(name), "", plain(network))
}

func (b *addressBook) declared(h *inventory.Holder) uint32 {
	id, known := b.named[h]
	if !known {
		id = b.number(topology.NewEndpoint(h.Kind, h.Service, h.Zone, h.Network))
		b.named[h] = id
		if len(h.Ports) > 0 {
			b.ports = append(b.ports, make([][]uint16, max(int(id)+1-len(b.ports), 0))...)
			b.ports[id] = h.Ports
			b.traits[id].declares = true
		}
	}
	return id
}

func (b *addressBook) share(id uint32, holder *inventory.Holder, network string) {
	if holder != nil && holder.Network != "" {
		network = holder.Network
	}
	b.machines[id] = network
	b.traits[id].shared = true
}

// onPort returns who held one port of an address, such as a pod on its machine's network.
func (b *addressBook) onPort(holder uint32, addr netip.Addr, port uint16, start int64) uint32 {
	if b.traits[holder].shared {
		if guest := b.inventory.LookupPort(netip.AddrPortFrom(addr, port), b.machines[holder], start); guest != nil {
			return b.declared(guest)
		}
	}
	return holder
}

func (b *addressBook) number(endpoint topology.Endpoint) uint32 {
	id := b.endpoints.ID(endpoint)
	if int(id) == len(b.traits) {
		b.traits = append(topology.Roomy(b.traits), traits{kind: endpoint.Kind()})
		b.names = append(topology.Roomy(b.names), xxh3.HashString(endpoint.Name()))
	}
	return id
}

// hash is of the whole endpoint, with its zone and network.
func (b *addressBook) hash(endpoint uint32) uint64 {
	for int(endpoint) >= len(b.hashes) {
		b.hashes = append(b.hashes, xxh3.HashString(string(b.endpoints.Values[len(b.hashes)])))
	}
	return b.hashes[endpoint]
}

func (b *addressBook) declaresPort(holder uint32, port uint16) bool {
	return b.traits[holder].declares && slices.Contains(b.ports[holder], port)
}

// held hashes an address with the node that held the whole of it.
func (b *addressBook) held(addr netip.Addr, a *address) uint64 {
	return aggregate.HeldAddress(aggregate.HashAddress(addr, 0), b.names[b.tenures.Values[a.tenure()].holder])
}

// inside returns the holder of a public address that is known to be no stranger's.
func (b *addressBook) inside(addr netip.Addr) uint32 {
	return b.number(topology.NewEndpoint(topology.Address, addr.String(), "", ""))
}

func clip(seconds int64) uint32 { return uint32(min(max(seconds, 0), math.MaxUint32)) }

// plain makes text from a record fit for an endpoint.
func plain(text string) string {
	sound := strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
	return topology.Shorten(sound, topology.MaxName)
}

// networksOnly leaves out the names, which are those of the far ends and not of whoever stands in for them.
func networksOnly(labels *flow.Labels) *flow.Labels {
	if labels == nil || labels.SrcName == "" && labels.DstName == "" && labels.Roles == (flow.Roles{}) {
		return labels
	}
	return &flow.Labels{SrcNetwork: labels.SrcNetwork, DstNetwork: labels.DstNetwork}
}
