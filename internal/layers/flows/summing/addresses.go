package summing

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// address is what is known of one address in one setting, in one word: the number of a tenure in the low bits, and
// above them a hash of the observer that holds the address and of the period in which that was learned.
type address uint64

const tenureBits = 26

func (a address) tenure() uint32 { return uint32(a & (1<<tenureBits - 1)) }

func (a address) ownedBy(owner uint64) bool { return (uint64(a)^owner)>>tenureBits == 0 }

func (a *address) setOwner(owner uint64) {
	*a = address(owner>>tenureBits<<tenureBits) | address(a.tenure())
}

// tenure says that an endpoint held an address for span seconds. Times are clipped to 32 bits. The first is empty.
type tenure struct {
	holder, from, span uint32
	// carried is set where the address is private, and the name is the records' own.
	carried bool
	// overruled is set where the records carry another name than the inventory's.
	overruled bool
}

// traits is what nearly every record needs to know of an endpoint, kept small so that all stay in the cache.
type traits struct {
	kind topology.Kind
	// declares is set where the inventory lists its ports, and listens where a port of it was found to listen.
	declares, listens bool
	// nameless is set for a private address, which other records or a later inventory may name.
	nameless bool
	// shared is set for an endpoint with an address of whose ports some may be held by others.
	shared bool
}

// addressBook caches the inventory's answers.
type addressBook struct {
	cache[address]
	inventory *inventory.Inventory
	// ambiguous is set where an address may mean something else in the network of another interface.
	ambiguous bool
	tenures   topology.Interner[tenure]
	endpoints *topology.Interner[topology.Endpoint]
	// traits, ports and names are by endpoint. Ports ends with the last that declares any.
	traits []traits
	ports  [][]uint16
	names  []uint64
	// hashes is by endpoint too, and ends with the last that was asked for.
	hashes []uint64
	named  map[*inventory.Holder]uint32
	// machines has the network of each shared endpoint.
	machines  map[uint32]string
	crossings map[crossing]uint32
	// Readers reuse their labels, so the last ones are nearly always the next.
	labels   *flow.Labels
	settings [3]uint64
}

func newAddressBook(inv *inventory.Inventory, endpoints *topology.Interner[topology.Endpoint]) *addressBook {
	b := &addressBook{endpoints: endpoints, crossings: map[crossing]uint32{}}
	b.use(inv)
	return b
}

// use forgets what the last inventory said. The endpoints keep their numbers.
func (b *addressBook) use(inv *inventory.Inventory) {
	for _, id := range b.named {
		b.traits[id].declares = false
	}
	for id := range b.machines {
		b.traits[id].shared = false
	}
	clear(b.slots)
	b.inventory = inv
	b.ambiguous = inv.Ambiguous()
	b.used = 0
	b.tenures = topology.Interner[tenure]{}
	b.named = map[*inventory.Holder]uint32{}
	b.machines = map[uint32]string{}
	b.tenures.ID(tenure{})
}

// isShared reports whether others may hold some ports of an address that has been looked up.
func (b *addressBook) isShared(a *address) bool {
	return b.traits[b.tenures.Values[a.tenure()].holder].shared
}

// prepare returns the keys of both ends of each record, ready to be looked up. It makes room for their relays too.
func (b *addressBook) prepare(keys []uint64, records []flow.Record) []uint64 {
	b.reserve(4 * len(records))
	keys = slices.Grow(keys[:0], 2*len(records))[:2*len(records)]
	for i := range records {
		r := &records[i]
		var src, dst uint64
		if r.Labels != nil || b.ambiguous {
			src = b.setting(r, flow.Src)
			dst = b.setting(r, flow.Dst)
		}
		keys[2*i] = aggregate.HashAddress(r.Src, src) | 1
		keys[2*i+1] = aggregate.HashAddress(r.Dst, dst) | 1
	}
	for i := range min(len(records), addressLead) {
		b.fetch(keys[2*i], keys[2*i+1])
	}
	return keys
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
		if roles := &r.Labels.Roles; *roles != (flow.Roles{}) {
			b.settings[flow.Src] += roleHash(roles, flow.Src)
			b.settings[flow.Dst] += roleHash(roles, flow.Dst)
		}
	}
	return b.settings[end]
}
