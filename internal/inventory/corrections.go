package inventory

import (
	"cmp"
	"iter"
	"maps"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/base/spelling"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Corrections gives the name to which each misspelt one was corrected.
func (inv *Inventory) Corrections() map[string]string { return cmp.Or(inv.files, inv).corrections }

// HasWrittenAliases reports whether the files give any, or have had a name corrected.
func (inv *Inventory) HasWrittenAliases() bool { return len(inv.aliases)+len(inv.Corrections()) > 0 }

// Corrected returns the inventory with the corrections and handovers of its edits.
func (inv *Inventory) Corrected(names *messages.InventoryNames) *Inventory {
	if len(names.Corrections)+len(names.Handovers) == 0 {
		return inv
	}
	corrected := *inv
	corrected.corrections = names.Corrections
	corrected.handovers = names.Handovers
	if inv.files != nil {
		corrected.files = inv.files.Corrected(names)
	}
	return &corrected
}

// NamesAfter compares the files' names with those before. A name is corrected if it is gone, and a new one that is
// spelled much like it has just its addresses. Any other change may be an address that has changed hands.
func (inv *Inventory) NamesAfter(before *messages.InventoryNames, now int64) *messages.InventoryNames {
	after := &messages.InventoryNames{
		Addresses: inv.addressHashes(), Corrections: map[string]string{},
		Claims: before.Claims, Handovers: before.Handovers,
	}
	if claims := inv.packClaims(); before.Claims == nil || before.Claims.Fingerprint != claims.Fingerprint {
		after.Claims = claims
		after.Handovers = handoversAfter(before, claims, now)
	}
	successors := map[uint64]string{}
	for name, hash := range after.Addresses {
		if _, old := before.Addresses[name]; !old {
			successors[hash] = name
		}
	}
	for name, hash := range before.Addresses {
		if next := successors[hash]; next != "" && inv.Service(name) == nil && misspells(name, next) {
			after.Corrections[name] = next
		}
	}
	for name, next := range before.Corrections {
		after.Corrections[name] = cmp.Or(after.Corrections[next], next)
	}
	maps.DeleteFunc(after.Corrections, func(name, _ string) bool { return inv.Service(name) != nil })
	return after
}

// misspells is false of web1 and web2, which are more likely two machines.
func misspells(name, next string) bool {
	digits := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(char rune) bool { return !unicode.IsDigit(char) }), " ")
	}
	return digits(name) == digits(next) && spelling.IsSlip(name, next)
}

func (inv *Inventory) addressHashes() map[string]uint64 {
	files := cmp.Or(inv.files, inv)
	hashes := map[string]uint64{}
	for at, claims := range files.writtenClaims() {
		raw := at.prefix.Addr().As16()
		place := xxh3.HashSeed(raw[:], uint64(at.prefix.Bits())<<16|uint64(at.port))
		for _, c := range claims {
			hashes[files.holders[c.holder].Service] += topology.Mix(place, uint64(c.from)^uint64(c.until)<<1)
		}
	}
	return hashes
}

// writtenClaims yields those on each range, address and port, in no order.
func (inv *Inventory) writtenClaims() iter.Seq2[listener, []claim] {
	return func(yield func(listener, []claim) bool) {
		for prefix, group := range inv.prefixes() {
			if !yield(listener{prefix: prefix}, inv.claims[inv.starts[group]:inv.starts[group+1]]) {
				return
			}
		}
		maps.All(inv.ports.claims)(yield)
	}
}
