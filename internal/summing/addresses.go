package summing

import (
	"encoding/binary"
	"net/netip"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/hugepage"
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
	// holder numbers an endpoint.
	holder uint32
}

// traits is what nearly every record needs to know of an endpoint, kept small so that all stay in the cache.
type traits struct {
	kind topology.Kind
	// declares is set where the inventory lists its ports, and listens where a port of it was found to listen.
	declares, listens bool
}

// addressBook caches the inventory's answers in an open-addressed table.
type addressBook struct {
	inventory *inventory.Inventory
	endpoints *topology.Interner[topology.Endpoint]
	slots     []address
	used      int
	// touched keeps the compiler from dropping the loads that only warm the cache.
	touched uint64
	// traits and ports are by endpoint.
	traits []traits
	ports [][]uint16
	named     map[*inventory.Holder]uint32
	// Readers reuse their labels, so the last ones are nearly always the next.
	labels   *flow.Labels
	settings [3]uint64
	// ambiguous is set where an address may mean something else in the network of another interface.
	ambiguous bool
}

func newAddressBook(inv *inventory.Inventory, endpoints *topology.Interner[topology.Endpoint]) *addressBook {
	return &addressBook{
		inventory: inv, endpoints: endpoints, slots: make([]address, 1024), ambiguous: inv.Ambiguous(),
		named: map[*inventory.Holder]uint32{},
	}
}

// prepare returns the keys of both ends of each record, having loaded their slots into the cache.
// It makes room for them and their relays, so that pointers to slots hold meanwhile.
func (b *addressBook) prepare(keys []uint64, records []flow.Record) []uint64 {
	for 3*(b.used+4*len(records)) > 2*len(b.slots) {
		b.grow()
	}
	for i := range records {
		r := &records[i]
		var settings [3]uint64
		if r.Labels != nil || b.ambiguous {
			settings[flow.Src], settings[flow.Dst] = b.setting(r, flow.Src), b.setting(r, flow.Dst)
		}
		keys = append(keys, hashAddress(r.Src, settings[flow.Src])|1, hashAddress(r.Dst, settings[flow.Dst])|1)
	}
	mask, touched := uint64(len(b.slots)-1), b.touched
	for _, key := range keys {
		touched += b.slots[key>>1&mask].key
	}
	b.touched = touched
	return keys
}

func (b *addressBook) grow() {
	old := b.slots
	b.slots, b.used = hugepage.Make[address](4*len(old)), 0
	for _, a := range old {
		if a.key != 0 {
			*b.slot(a.key) = a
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

// setting hashes all else in a record that bears on who holds one end's address.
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

