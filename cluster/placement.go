package cluster

import "github.com/cespare/xxhash/v2"

// placement is a rendezvous hash over the members' addresses. Members of different versions must compute the same.
type placement []uint64

func newPlacement(addresses []string) placement {
	p := make(placement, len(addresses))
	for i, address := range addresses {
		p[i] = xxhash.Sum64String(address)
	}
	return p
}

// owner returns the index of the member that scores highest for an actor.
func (p placement) owner(kind, identity string) int {
	key := mix(xxhash.Sum64String(kind)) ^ xxhash.Sum64String(identity)
	owner, best := 0, uint64(0)
	for i, member := range p {
		if score := mix(key ^ member); score > best {
			owner, best = i, score
		}
	}
	return owner
}

// mix is the SplitMix64 finaliser: each input bit flips about half of the output bits.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
