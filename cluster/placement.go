package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// placement is a rendezvous hash over the members' addresses. Members of different versions must compute the same.
type placement []uint64

func newPlacement(addresses []string) placement {
	p := make(placement, len(addresses))
	for i, address := range addresses {
		p[i] = xxhash.Sum64String(address)
	}
	return p
}

// owner returns the index of the member that scores highest for an actor. Those that differ only in a last number,
// as "a/0" and "a/1" do, are dealt down the ranking instead: they are few and heavy, so chance would not even them out.
func (p placement) owner(kind, identity string) int {
	family, number := splitNumber(identity)
	key := mix(xxhash.Sum64String(kind)) ^ xxhash.Sum64String(family)
	if number > 0 {
		return p.ranked(key)[number%len(p)]
	}
	owner := 0
	best := uint64(0)
	for i, member := range p {
		if score := mix(key ^ member); score > best {
			owner = i
			best = score
		}
	}
	return owner
}

// ranked lists the members' indexes from the highest score down.
func (p placement) ranked(key uint64) []int {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(mix(key^p[b]), mix(key^p[a])) })
	return order
}

// splitNumber cuts off a last segment that is a number. Any other identity is the first of a family of its own.
func splitNumber(identity string) (family string, number int) {
	family = strings.TrimRight(identity, "0123456789")
	if family != identity && (family == "" || strings.HasSuffix(family, "/")) {
		if n, err := strconv.ParseUint(identity[len(family):], 10, 16); err == nil {
			return family, int(n)
		}
	}
	return identity, 0
}

// mix is the SplitMix64 finaliser: each input bit flips about half of the output bits.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
