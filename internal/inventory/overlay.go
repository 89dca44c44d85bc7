package inventory

import (
	"cmp"
	"iter"
	"maps"
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/backstage"
	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// Overlay lays facts over an inventory's files. A new inventory costs about as much as the facts that changed.
// It is not safe for concurrent use, but the inventories that it returns are.
type Overlay struct {
	files, current *Inventory
	// next is the inventory being made. It shares with current all but what copied names.
	next   *Inventory
	copied struct{ holders, networks bool }

	holdings     map[netip.AddrPort][]fact.Fact
	descriptions map[string][]fact.Fact
	// kinds has every service that holds something, however little else is known of it.
	kinds         map[string]topology.Kind
	staleSockets  map[netip.AddrPort]struct{}
	staleServices map[string]struct{}

	holders      map[overlayHolder]uint32
	holdersOf    map[string][]uint32
	writtenPorts map[string][]uint16
	matches      map[string]*backstage.Entity
}

// NewOverlay starts from what the files of an inventory say.
func NewOverlay(inv *Inventory) *Overlay {
	files := cmp.Or(inv.files, inv)
	first := *files
	first.files = files
	first.sockets = &sockets{}
	first.holders = slices.Clip(first.holders)
	first.anywhere = slices.Clip(first.anywhere)
	first.lengths4 = withLength(slices.Clone(first.lengths4), 32)
	first.lengths6 = withLength(slices.Clone(first.lengths6), 128)
	o := &Overlay{
		files: files, current: &first, holdings: map[netip.AddrPort][]fact.Fact{}, descriptions: map[string][]fact.Fact{},
		staleSockets: map[netip.AddrPort]struct{}{}, staleServices: map[string]struct{}{},
		holders: map[overlayHolder]uint32{}, holdersOf: map[string][]uint32{}, matches: map[string]*backstage.Entity{},
		writtenPorts: map[string][]uint16{}, kinds: map[string]topology.Kind{},
	}
	for i, h := range files.holders {
		o.holders[overlayHolder{service: h.Service, zone: h.Zone, network: h.Network}] = uint32(i)
		o.holdersOf[h.Service] = append(o.holdersOf[h.Service], uint32(i))
		o.staleServices[h.Service] = struct{}{}
		o.writtenPorts[h.Service] = h.Ports
	}
	for _, f := range files.listed {
		o.Put(f)
	}
	return o
}

// Put adds a fact, or gives a known one its end. It ignores one that is not Fit.
func (o *Overlay) Put(f fact.Fact) {
	what := f.What.Value()
	switch {
	case !Fit(what):
	case what.Role.Holds():
		socket := netip.AddrPortFrom(f.Address, what.Port)
		o.holdings[socket] = withFact(o.holdings[socket], f)
		o.staleSockets[socket] = struct{}{}
		if kind, known := o.kinds[what.Service]; !known || kind < kindOf(what.Role) {
			o.kinds[what.Service] = kindOf(what.Role)
			o.staleServices[what.Service] = struct{}{}
		}
	default:
		o.descriptions[what.Service] = withFact(o.descriptions[what.Service], f)
		o.staleServices[what.Service] = struct{}{}
	}
}

// Fit reports whether the names in a statement may be those of a node.
func Fit(what fact.Statement) bool {
	return what.Service != "" && cmp.Or(checkServiceName(what.Service), checkName(what.Zone), checkName(what.Network)) == nil &&
		(what.Role != fact.Pod || checkName(what.Value) == nil) &&
		(what.Role != fact.Route && what.Role != fact.Alias || checkServiceName(what.Value) == nil)
}

// withFact keeps the list in order of time, so that a fact is found quickly and a new one goes at the end.
func withFact(facts []fact.Fact, f fact.Fact) []fact.Fact {
	i, found := placeOf(facts, f)
	if found {
		facts[i] = f
		return facts
	}
	return slices.Insert(facts, i, f)
}

func placeOf(facts []fact.Fact, f fact.Fact) (i int, found bool) {
	i, _ = slices.BinarySearchFunc(facts, f.From, func(f fact.Fact, from int64) int { return cmp.Compare(f.From, from) })
	for ; i < len(facts) && facts[i].From == f.From; i++ {
		if facts[i].Same(f) {
			return i, true
		}
	}
	return i, false
}

// Ended reports whether a holding is known, and known to have ended.
func (o *Overlay) Ended(f fact.Fact) bool {
	facts := o.holdings[netip.AddrPortFrom(f.Address, f.What.Value().Port)]
	i, found := placeOf(facts, f)
	return found && !facts[i].Open()
}

// Live yields the facts that came from no file.
func (o *Overlay) Live() iter.Seq[fact.Fact] {
	return func(yield func(fact.Fact) bool) {
		for _, lists := range []iter.Seq[[]fact.Fact]{maps.Values(o.holdings), maps.Values(o.descriptions)} {
			for facts := range lists {
				for _, f := range facts {
					if f.What.Value().Source != "" && !yield(f) {
						return
					}
				}
			}
		}
	}
}

// Inventory returns the files and the facts so far. The pointer changes only when the facts have.
func (o *Overlay) Inventory() *Inventory {
	first := o.next == nil
	if !first && len(o.staleSockets)+len(o.staleServices) == 0 {
		return o.current
	}
	next := *o.current
	o.next = &next
	o.copied.holders = false
	o.copied.networks = false
	if first || len(o.staleServices) > 0 {
		o.describeStale()
	}
	o.settleStale()
	if len(next.networks) > 1 && len(o.holdings) > 0 {
		next.observers = next.interfaces
	}
	o.current = o.next
	return o.current
}

func (o *Overlay) settleStale() {
	changed := make([]slot, 0, len(o.staleSockets))
	for socket := range o.staleSockets {
		changed = append(changed, slot{socket, o.claimsOn(socket)})
	}
	o.next.sockets = o.next.sockets.with(changed)
	o.staleSockets = map[netip.AddrPort]struct{}{}
}

type overlayHolder struct {
	service, zone, network, machine string
	shared                          bool
}

// holderOf may append in place, because earlier inventories never look beyond their own length.
func (o *Overlay) holderOf(key overlayHolder) uint32 {
	if id, found := o.holders[key]; found {
		return id
	}
	service := o.next.Service(key.service)
	h := Holder{
		Service: key.service, Kind: service.Kind, Zone: key.zone, Network: key.network, Machine: key.machine,
		Ports: service.ports, Shared: key.shared,
	}
	anywhere := uint32(len(o.next.holders))
	if plain := (overlayHolder{service: key.service}); key != plain {
		anywhere = o.holderOf(plain)
	}
	id := uint32(len(o.next.holders))
	o.next.holders = append(o.next.holders, h)
	o.next.anywhere = append(o.next.anywhere, anywhere)
	o.holders[key] = id
	o.holdersOf[key.service] = append(o.holdersOf[key.service], id)
	return id
}

// networkOf notes that the network holds the address.
func (o *Overlay) networkOf(name string, addr netip.Addr) networkID {
	if name == "" {
		return noNetwork
	}
	inv := o.next
	if _, found := inv.blocks[blockOf(inv.networks[name], addr, blockBits(addr))]; found {
		return inv.networks[name]
	}
	if !o.copied.networks {
		inv.networks = maps.Clone(inv.networks)
		inv.blocks = maps.Clone(inv.blocks)
		o.copied.networks = true
	}
	id := numberOf(inv.networks, name, networkID(len(inv.networks)+1))
	inv.blocks[blockOf(id, addr, blockBits(addr))] = struct{}{}
	return id
}
