package inventory

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// pendingClaim waits until the settled index of the hand-written files is no longer needed.
type pendingClaim struct {
	prefix netip.Prefix
	claim
}

// claimInterfaces gives AWS's names to whatever the hand-written files, already settled, leave unnamed.
func (b *builder) claimInterfaces() {
	b.alignZones()
	addressed := b.adoptFromInterfaces()
	names := b.nameNodes(addressed)
	var pending []pendingClaim
	for i := range b.interfaces {
		eni := &b.interfaces[i]
		for _, address := range eni.addresses {
			pending = append(pending, b.claimsOf(eni, address, names[eni.node])...)
		}
	}
	for _, p := range pending {
		p.listed = true
		b.claim(p.prefix, p.claim)
	}
}

func (b *builder) claimsOf(eni *networkInterface, address interfaceAddress, name string) (pending []pendingClaim) {
	network := b.networkOf(eni.network)
	written := b.written(address.private, eni.network)
	for _, gap := range gapsIn(written, eni.from) {
		holder := b.holderOf(b.draftOfNode(eni, name), eni.zone, eni.network)
		pending = append(pending, pendingClaim{address.private, claim{span: gap, holder: holder, network: network, origin: eni.origin}})
	}
	if !address.public.IsValid() {
		return pending
	}
	// A public address is the same in every network, and goes to whoever holds the private one now.
	var holder uint32
	if i := slices.IndexFunc(written, func(c *claim) bool { return c.until == always().until }); i >= 0 {
		holder = written[i].holder
	} else {
		holder = pending[len(pending)-1].holder
	}
	for _, gap := range gapsIn(b.written(address.public, eni.network), eni.from) {
		pending = append(pending, pendingClaim{address.public, claim{span: gap, holder: holder, origin: eni.origin}})
	}
	return pending
}

// written returns the hand-written claims on exactly that prefix which apply in a network, the network's own first.
func (b *builder) written(prefix netip.Prefix, network string) (found []*claim) {
	if !prefix.IsValid() {
		return nil
	}
	claims := b.inv.claimsOn(prefix.Addr(), uint8(prefix.Bits()))
	for _, id := range slices.Compact([]networkID{b.inv.networks[network], noNetwork}) {
		timeline := inNetwork(claims, id)
		for i := range timeline {
			found = append(found, &timeline[i])
		}
	}
	return found
}

// gapsIn returns the times, from one on, that no claim covers.
func gapsIn(claims []*claim, from int64) (gaps []span) {
	rest := span{from, always().until}
	for _, c := range slices.SortedFunc(slices.Values(claims), func(a, b *claim) int { return cmp.Compare(a.from, b.from) }) {
		if gap := (span{rest.from, c.from}); gap.from < gap.until {
			gaps = append(gaps, gap)
		}
		rest.from = max(rest.from, c.until)
	}
	if rest.from < rest.until {
		gaps = append(gaps, rest)
	}
	return gaps
}

// adoptFromInterfaces lets a row that only renames an interface keep its zone, network and kind.
// It returns the hand-written services that hold addresses.
func (b *builder) adoptFromInterfaces() map[*draft]bool {
	// A row with no network may match interfaces of several VPCs, and then adopts nothing.
	matches := map[*claim]*networkInterface{}
	for i := range b.interfaces {
		eni := &b.interfaces[i]
		for _, address := range eni.addresses {
			for _, c := range slices.Concat(b.written(address.private, eni.network), b.written(address.public, eni.network)) {
				if other, found := matches[c]; found && (other == nil || other.id != eni.id) {
					matches[c] = nil
				} else if c.until == always().until { // an earlier holder was some other interface
					matches[c] = eni
				}
			}
		}
	}
	// The kind carries over only if all the service's addresses agree: one that includes its balancer is no balancer.
	kinds := map[*draft]topology.Kind{}
	for i := range b.inv.claims {
		c := &b.inv.claims[i]
		key := b.holderKeys[c.holder]
		kind := topology.Service
		if eni := matches[c]; eni != nil {
			kind = eni.node.kind
			c.holder = b.holderOf(key.service, cmp.Or(key.zone, eni.zone), eni.network)
		}
		if earlier, found := kinds[key.service]; found && earlier != kind {
			kind = topology.Service
		}
		kinds[key.service] = kind
	}
	addressed := make(map[*draft]bool, len(kinds))
	for d, kind := range kinds {
		addressed[d] = true
		if !d.hasKind() {
			d.Kind = kind
		}
	}
	return addressed
}

// nameNodes keeps a managed resource apart from anything else of its name, such as the service behind a balancer.
func (b *builder) nameNodes(addressed map[*draft]bool) map[awsNode]string {
	names := map[awsNode]string{}
	users := map[string]int{}
	for _, eni := range b.interfaces {
		if _, found := names[eni.node]; !found {
			names[eni.node] = eni.node.name
			users[eni.node.name]++
		}
	}
	for node := range names {
		d := b.drafts[node.name]
		if users[node.name] > 1 || addressed[d] && d.Kind != node.kind || checkServiceName(node.name) != nil {
			names[node] = node.uniqueName
		}
	}
	return names
}

func (b *builder) draftOfNode(eni *networkInterface, name string) *draft {
	d := b.draftOf(name)
	if !d.hasKind() && eni.node.kind != topology.Service {
		d.Kind = eni.node.kind
		d.kindAt = eni.origin
	}
	for _, p := range eni.properties {
		d.addProperty(p)
	}
	return d
}

func (b *builder) indexObservers() {
	b.inv.interfaces = make(map[uint64]string, len(b.interfaces))
	for _, eni := range b.interfaces {
		b.inv.interfaces[flow.ObserverID([]byte(eni.id))] = eni.network
	}
	if len(b.interfaces) > 0 && b.inv.ambiguous() {
		b.inv.observers = b.inv.interfaces
	}
}

// ambiguous reports whether some address needs its network to be named rightly.
func (inv *Inventory) ambiguous() bool {
	for prefix, group := range inv.prefixes() {
		for _, c := range inv.claims[inv.starts[group]:inv.starts[group+1]] {
			if c.network == noNetwork {
				continue
			}
			inside, _, _ := inv.Lookup(prefix.Addr(), inv.holders[c.holder].Network, c.from)
			outside, _, _ := inv.Lookup(prefix.Addr(), "", c.from)
			if inside != nil && (outside == nil || outside.Service != inside.Service) {
				return true
			}
		}
	}
	return false
}
