package inventory

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
)

// networkID numbers the networks of one inventory.
type networkID uint32

const noNetwork networkID = 0

// span is a half-open range of Unix seconds.
type span struct{ from, until int64 }

func always() span { return span{math.MinInt64, math.MaxInt64} }

// claim says that a holder had a prefix, in a network, for a span.
type claim struct {
	span
	holder  uint32
	network networkID
	group   uint32
	origin  origin
	// listed is set on a claim from a listing of interfaces, which yields to what runs on them.
	listed bool
}

// index finds the claims on a prefix. Its bulk has no pointers, so the garbage collector never walks it.
type index struct {
	// groups4 and groups6 number the prefixes.
	groups4 map[uint64]uint32
	groups6 map[key6]uint32
	// lengths4 and lengths6 are the prefix lengths in use, longest first.
	lengths4, lengths6 []uint8
	// claims[starts[g]:starts[g+1]] are those of group g, ordered by network and then time. None overlap in a network.
	claims []claim
	starts []uint32
	// sockets is nil without an Overlay. What it has on an address replaces the claims above.
	sockets *sockets
}

type key6 struct {
	addr [16]byte
	bits uint8
}

func keyOf4(addr netip.Addr, bits uint8) uint64 {
	octets := addr.As4()
	return uint64(binary.BigEndian.Uint32(octets[:]))>>(32-bits)<<8 | uint64(bits)
}

func keyOf6(addr netip.Addr, bits uint8) key6 {
	return key6{netip.PrefixFrom(addr, int(bits)).Masked().Addr().As16(), bits}
}

func (x *index) lengthsFor(addr netip.Addr) []uint8 {
	switch {
	case addr.Is4():
		return x.lengths4
	case addr.Is6():
		return x.lengths6
	}
	return nil
}

// claimsOn returns the claims on the prefix of that length round addr.
func (x *index) claimsOn(addr netip.Addr, bits uint8) []claim {
	if x.sockets != nil && int(bits) == addr.BitLen() {
		if claims := x.sockets.claimsOn(addr, 0); claims != nil {
			return claims
		}
	}
	var group uint32
	var found bool
	if addr.Is4() {
		group, found = x.groups4[keyOf4(addr, bits)]
	} else {
		group, found = x.groups6[keyOf6(addr, bits)]
	}
	if !found {
		return nil
	}
	return x.claims[x.starts[group]:x.starts[group+1]]
}

func (x *index) groupCount() int { return len(x.groups4) + len(x.groups6) }

// groupOf numbers a prefix, adding it if it is new.
func (x *index) groupOf(prefix netip.Prefix) uint32 {
	addr := prefix.Addr()
	bits := uint8(prefix.Bits())
	next := uint32(x.groupCount())
	if addr.Is4() {
		x.lengths4 = withLength(x.lengths4, bits)
		return numberOf(x.groups4, keyOf4(addr, bits), next)
	}
	x.lengths6 = withLength(x.lengths6, bits)
	return numberOf(x.groups6, keyOf6(addr, bits), next)
}

func numberOf[K comparable, N ~uint32](numbers map[K]N, key K, next N) N {
	if number, found := numbers[key]; found {
		return number
	}
	numbers[key] = next
	return next
}

func withLength(lengths []uint8, bits uint8) []uint8 {
	if !slices.Contains(lengths, bits) {
		lengths = append(lengths, bits)
		slices.Sort(lengths)
		slices.Reverse(lengths)
	}
	return lengths
}

// block is a stretch of addresses in which a network holds something.
type block struct {
	network networkID
	prefix  key6
}

// blockBits is the size of the largest usual VPC: a network that holds part of such a block may well hold the rest.
func blockBits(addr netip.Addr) uint8 {
	if addr.Is4() {
		return 16
	}
	return 56
}

func blockOf(network networkID, addr netip.Addr, bits uint8) block {
	return block{network, keyOf6(addr, min(bits, blockBits(addr)))}
}
