package summing

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/topology"
)

// address is what is known of one address in one setting. Two fit in a cache line.
type address struct {
	// key is never zero in a slot that is in use.
	key uint64
	// owner is the observer that holds the address, mixed with the period in which that was learned.
	owner uint64
	// The holder is known for the seconds from..from+span, which are clipped to 32 bits.
	from, span uint32
	holder     uint32
}

// holder is who held an address.
type holder struct {
	endpoint uint32
	// node is a hash of the endpoint's name.
	node  uint64
	kind  topology.Kind
	ports []uint16
}

// addressBook caches the inventory's answers in an open-addressed table.
type addressBook struct {
	inventory *inventory.Inventory
	endpoints *topology.Interner[topology.Endpoint]
	slots     []address
	used      int
	holders   []holder
	named     map[*inventory.Holder]uint32
	unnamed   map[topology.Endpoint]uint32
	// Readers reuse their labels, so the last ones are nearly always the next.
	labels   *flow.Labels
	settings [3]uint64
	// ambiguous is set where an address may mean something else in the network of another interface.
	ambiguous bool
}

func newAddressBook(inv *inventory.Inventory, endpoints *topology.Interner[topology.Endpoint]) *addressBook {
	return &addressBook{
		inventory: inv, endpoints: endpoints, slots: make([]address, 1024), ambiguous: inv.Ambiguous(),
		named: map[*inventory.Holder]uint32{}, unnamed: map[topology.Endpoint]uint32{},
	}
}

// reserve makes room for more addresses, so that pointers to slots hold meanwhile.
func (b *addressBook) reserve(more int) {
	for 2*(b.used+more) > len(b.slots) {
		old := b.slots
		b.slots, b.used = make([]address, 2*len(old)), 0
		for _, a := range old {
			if a.key != 0 {
				*b.slot(a.key) = a
			}
		}
	}
}

func (b *addressBook) slot(key uint64) *address {
	mask := uint64(len(b.slots) - 1)
	for i := key >> 1 & mask; ; i = (i + 1) & mask {
		a := &b.slots[i]
		if a.key == key {
			return a
		}
		if a.key == 0 {
			a.key = key
			b.used++
			return a
		}
	}
}

// key hashes one end's address with all else in the record that bears on who holds it.
func (b *addressBook) key(r *flow.Record, end flow.End) uint64 {
	addr := r.Src
	if end == flow.Dst {
		addr = r.Dst
	}
	if r.Labels == nil && !b.ambiguous {
		return hashAddress(addr, 0) | 1
	}
	return hashAddress(addr, b.setting(r, end)) | 1
}

func (b *addressBook) setting(r *flow.Record, end flow.End) uint64 {
	if r.Labels == nil {
		return xxh3.HashString(b.inventory.NetworkOf(r.Observer))
	}
	if r.Labels != b.labels {
		b.labels = r.Labels
		b.settings[flow.Src] = topology.Mix(xxh3.HashString(r.Labels.SrcNetwork), xxh3.HashString(r.Labels.SrcName))
		b.settings[flow.Dst] = topology.Mix(xxh3.HashString(r.Labels.DstNetwork), xxh3.HashString(r.Labels.DstName))
	}
	return b.settings[end]
}

func hashAddress(addr netip.Addr, setting uint64) uint64 {
	if addr.Is4() {
		bytes := addr.As4()
		return topology.Mix(uint64(binary.BigEndian.Uint32(bytes[:])), setting)
	}
	bytes := addr.As16()
	return topology.Mix(topology.Mix(binary.BigEndian.Uint64(bytes[:8]), binary.BigEndian.Uint64(bytes[8:])), setting)
}

// holder returns who held one end's address when the flow started.
func (b *addressBook) holder(a *address, r *flow.Record, end flow.End) uint32 {
	if uint64(r.Start-int64(a.from)) >= uint64(a.span) {
		b.lookUp(a, r, end)
	}
	return a.holder
}

func (b *addressBook) lookUp(a *address, r *flow.Record, end flow.End) {
	addr, network, name := r.Src, "", ""
	if end == flow.Dst {
		addr = r.Dst
	}
	switch {
	case r.Labels == nil:
		network = b.inventory.NetworkOf(r.Observer)
	case end == flow.Src:
		network, name = r.Labels.SrcNetwork, r.Labels.SrcName
	default:
		network, name = r.Labels.DstNetwork, r.Labels.DstName
	}
	found, from, until := b.inventory.Lookup(addr, network, r.Start)
	a.from = clip(from)
	a.span = clip(until) - a.from
	if found != nil {
		a.holder = b.declared(found)
		return
	}
	kind := topology.Address
	switch public := isPublic(addr); {
	case name != "" && public:
		kind, network = topology.External, ""
	case name != "":
		kind = topology.Service
	case public:
		kind, network = topology.Internet, ""
	}
	if name == "" {
		name = addr.String()
	}
	a.holder = b.undeclared(topology.NewEndpoint(kind, plain(name), "", plain(network)))
}

func (b *addressBook) declared(h *inventory.Holder) uint32 {
	id, known := b.named[h]
	if !known {
		id = b.add(topology.NewEndpoint(h.Kind, h.Service, h.Zone, h.Network), h.Ports)
		b.named[h] = id
	}
	return id
}

func (b *addressBook) undeclared(endpoint topology.Endpoint) uint32 {
	id, known := b.unnamed[endpoint]
	if !known {
		id = b.add(endpoint, nil)
		b.unnamed[endpoint] = id
	}
	return id
}

func (b *addressBook) add(endpoint topology.Endpoint, ports []uint16) uint32 {
	b.holders = append(b.holders, holder{
		endpoint: b.endpoints.ID(endpoint), node: xxh3.HashString(endpoint.Name()), kind: endpoint.Kind(), ports: ports,
	})
	return uint32(len(b.holders) - 1)
}

// inside returns the holder of a public address that is known to be no stranger's.
func (b *addressBook) inside(addr netip.Addr) uint32 {
	return b.undeclared(topology.NewEndpoint(topology.Address, addr.String(), "", ""))
}

func clip(seconds int64) uint32 { return uint32(min(max(seconds, 0), math.MaxUint32)) }

// plain makes text from a record fit for an endpoint.
func plain(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

// Clouds and Kubernetes use these ranges inside networks, though they are not among the private ones.
var internalRanges = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
}

func isPublic(addr netip.Addr) bool {
	for _, prefix := range internalRanges {
		if prefix.Contains(addr) {
			return false
		}
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate()
}

// networksOnly leaves out the names, which are those of the far ends and not of whoever stands in for them.
func networksOnly(labels *flow.Labels) *flow.Labels {
	if labels == nil || labels.SrcName == "" && labels.DstName == "" {
		return labels
	}
	return &flow.Labels{SrcNetwork: labels.SrcNetwork, DstNetwork: labels.DstNetwork}
}
