package inventory

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// mostHandovers bounds what a listing that changes all the time adds to the store.
const mostHandovers = 10_000

// Handovers lists the nodes between which edits of the files have moved addresses, the latest first.
func (inv *Inventory) Handovers() []*messages.Handover { return cmp.Or(inv.files, inv).handovers }

// claimants holds all who have each range, address or port, at any time and in any network.
type claimants map[listener][]topology.Endpoint

// packClaims lists them in no order. Every start does that, so it builds no index.
func (inv *Inventory) packClaims() *messages.InventoryClaims {
	files := cmp.Or(inv.files, inv)
	var endpoints topology.Interner[string]
	numbers := make([]uint32, len(files.holders))
	for i := range files.holders {
		holder := &files.holders[i]
		numbers[i] = endpoints.ID(string(topology.NewEndpoint(topology.Service, holder.Service, holder.Zone, "")))
	}
	packed := &messages.InventoryClaims{Endpoints: endpoints.Values}
	for at, claims := range files.writtenClaims() {
		prefix, _ := at.prefix.MarshalBinary() // it never fails
		place := xxh3.HashSeed(prefix, uint64(at.port))
		for _, c := range claims {
			packed.Prefixes = append(packed.Prefixes, prefix)
			packed.Ports = append(packed.Ports, uint32(at.port))
			packed.Holders = append(packed.Holders, numbers[c.holder])
			packed.Fingerprint += xxh3.HashStringSeed(packed.Endpoints[numbers[c.holder]], place)
		}
	}
	return packed
}

func unpackClaimants(packed *messages.InventoryClaims) claimants {
	all := claimants{}
	for i := range min(len(packed.Prefixes), len(packed.Ports), len(packed.Holders)) {
		at := listener{port: uint16(packed.Ports[i])}
		if at.prefix.UnmarshalBinary(packed.Prefixes[i]) == nil && int(packed.Holders[i]) < len(packed.Endpoints) {
			all[at] = topology.WithValue(all[at], topology.Endpoint(packed.Endpoints[packed.Holders[i]]))
		}
	}
	return all
}

// of returns those who get the traffic of a listener: by its port if a row has that, and by the longest prefix.
func (c claimants) of(at listener) []topology.Endpoint {
	for _, port := range slices.Compact([]uint16{at.port, 0}) {
		for bits := at.prefix.Bits(); bits >= 0; bits-- {
			wider := netip.PrefixFrom(at.prefix.Addr(), bits).Masked()
			if found := c[listener{wider, port}]; found != nil {
				return found
			}
		}
	}
	return nil
}

// unnamedAt returns the nodes that get the traffic of a prefix which no row has, as far as they can be listed.
func unnamedAt(prefix netip.Prefix) (nodes []topology.Endpoint) {
	if topology.IsPublic(prefix.Addr()) {
		nodes = append(nodes, topology.WholeInternet)
	}
	if prefix.IsSingleIP() {
		nodes = append(nodes, topology.NewEndpoint(topology.Address, prefix.Addr().String(), "", ""))
	}
	return nodes
}

// moves holds pairs of nodes, the earlier holder first.
type moves map[[2]string]bool

// note leaves out a private address that gets its first name, since stored traffic is then renamed.
func (m moves) note(at listener, before, after []topology.Endpoint) {
	if slices.Equal(before, after) {
		return
	}
	if before == nil && topology.IsPublic(at.prefix.Addr()) {
		before = unnamedAt(at.prefix)
	}
	if after == nil {
		after = unnamedAt(at.prefix)
	}
	for _, from := range before {
		for _, to := range after {
			if slices.Contains(after, from) && slices.Contains(before, to) {
				continue
			}
			if from.Name() != to.Name() || !topology.MayShareZone(from, to) {
				m[[2]string{from.Name(), to.Name()}] = true
			}
		}
	}
}

// handoversAfter adds those of an edit to the earlier ones.
func handoversAfter(before *messages.InventoryNames, claims *messages.InventoryClaims, now int64) []*messages.Handover {
	if before.Claims == nil {
		return nil
	}
	former := unpackClaimants(before.Claims)
	after := unpackClaimants(claims)
	moved := moves{}
	for _, listed := range []claimants{former, after} {
		for at := range listed {
			moved.note(at, former.of(at), after.of(at))
		}
	}
	var all []*messages.Handover
	for pair := range moved {
		all = append(all, &messages.Handover{From: pair[0], To: pair[1], Time: now})
	}
	slices.SortFunc(all, func(a, b *messages.Handover) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	for _, earlier := range before.Handovers {
		if !moved[[2]string{earlier.From, earlier.To}] {
			all = append(all, earlier)
		}
	}
	return all[:min(len(all), mostHandovers)]
}
