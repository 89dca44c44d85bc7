package inventory

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

func (b *builder) finish() (*Inventory, error) {
	if err := b.settle(); err != nil {
		return nil, err
	}
	if len(b.interfaces) > 0 {
		b.claimInterfaces()
		if err := b.settle(); err != nil {
			return nil, err
		}
	}
	inv := b.inv
	for _, name := range slices.Sorted(maps.Keys(b.drafts)) {
		service, err := b.complete(b.drafts[name])
		if err != nil {
			return nil, err
		}
		inv.services = append(inv.services, service)
		for _, role := range service.Properties["role"] {
			if strings.EqualFold(role, "monitoring") || strings.EqualFold(role, "probe") {
				inv.monitors[name] = true
			}
		}
	}
	inv.holders = make([]Holder, len(b.holderKeys))
	inv.anywhere = make([]uint32, len(b.holderKeys))
	for i, key := range b.holderKeys {
		d := key.service
		inv.holders[i] = Holder{Service: d.Name, Kind: d.Kind, Zone: key.zone, Network: key.network, Ports: d.ports}
		inv.anywhere[i] = d.anywhere
	}
	b.indexObservers()
	return b.withManifests(inv), nil
}

// settle puts the claims in the order that the index promises, joining those that agree and refusing those that do not.
func (b *builder) settle() error {
	x := &b.inv.index
	x.groupClaims()
	settled := x.claims[:0]
	for group := range x.groupCount() {
		claims := x.claims[x.starts[group]:x.starts[group+1]]
		x.starts[group] = uint32(len(settled))
		if len(claims) > 1 {
			slices.SortFunc(claims, b.compareClaims)
		}
		settled = append(settled, claims[0])
		for _, c := range claims[1:] {
			var err error
			if settled, err = b.extend(settled, c); err != nil {
				return err
			}
		}
	}
	x.claims, x.starts[x.groupCount()] = settled, uint32(len(settled))
	return nil
}

// groupClaims is a counting sort by group.
func (x *index) groupClaims() {
	x.starts = make([]uint32, x.groupCount()+1)
	sorted := true
	for i := range x.claims {
		x.starts[x.claims[i].group+1]++
		sorted = sorted && (i == 0 || x.claims[i-1].group <= x.claims[i].group)
	}
	for group := range x.groupCount() {
		x.starts[group+1] += x.starts[group]
	}
	if sorted {
		return
	}
	grouped := make([]claim, len(x.claims))
	next := slices.Clone(x.starts)
	for _, c := range x.claims {
		grouped[next[c.group]] = c
		next[c.group]++
	}
	x.claims = grouped
}

// compareClaims breaks ties by content, the fuller first, so that the order of rows changes no answer.
func (b *builder) compareClaims(x, y claim) int {
	if order := cmp.Or(cmp.Compare(x.network, y.network), cmp.Compare(x.from, y.from)); order != 0 {
		return order
	}
	kx := b.holderKeys[x.holder]
	ky := b.holderKeys[y.holder]
	return cmp.Or(cmp.Compare(ky.zone, kx.zone), cmp.Compare(ky.network, kx.network),
		cmp.Compare(x.origin.file, y.origin.file), cmp.Compare(x.origin.line, y.origin.line))
}

// extend adds a claim on the same prefix as the last one, that starts no earlier.
func (b *builder) extend(settled []claim, c claim) ([]claim, error) {
	last := &settled[len(settled)-1]
	switch {
	case last.network != c.network || last.until < c.from:
		return append(settled, c), nil
	case last.until > c.from && b.serviceOf(c) != b.serviceOf(*last):
		return nil, b.contradiction(*last, c)
	case c.until <= last.until:
		return settled, nil
	case c.holder == last.holder:
		last.until = c.until
		last.origin = c.origin // any later rival overlaps this row
		return settled, nil
	}
	c.from = last.until
	return append(settled, c), nil
}

func (b *builder) serviceOf(c claim) *draft { return b.holderKeys[c.holder].service }

func (b *builder) contradiction(first, second claim) error {
	var what string
	for prefix, group := range b.inv.prefixes() {
		if group == second.group {
			what = prefix.String()
			if prefix.IsSingleIP() {
				what = prefix.Addr().String()
			}
		}
	}
	if second.network != noNetwork {
		what += " in " + quote(b.holderKeys[second.holder].network)
	}
	when := "at the same time"
	if second.from != always().from {
		when = "on " + formatTime(second.from)
	}
	return b.errorAt(second.origin, fmt.Errorf("%s is held by %q here and by %q at %s, %s; tell them apart with from, until or network",
		what, b.serviceOf(second).Name, b.serviceOf(first).Name, b.place(first.origin), when))
}

// prefixes yields each prefix with its group, in no order.
func (x *index) prefixes() iter.Seq2[netip.Prefix, uint32] {
	return func(yield func(netip.Prefix, uint32) bool) {
		for key, group := range x.groups4 {
			var octets [4]byte
			bits := uint8(key)
			binary.BigEndian.PutUint32(octets[:], uint32(key>>8<<(32-bits)))
			if !yield(netip.PrefixFrom(netip.AddrFrom4(octets), int(bits)), group) {
				return
			}
		}
		for key, group := range x.groups6 {
			if !yield(netip.PrefixFrom(netip.AddrFrom16(key.addr), int(key.bits)), group) {
				return
			}
		}
	}
}
