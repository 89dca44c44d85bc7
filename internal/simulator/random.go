package simulator

import "math/bits"

// mix scrambles a number, one to one, with the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// derive is the i-th random number of a seed. Having no state, it gives any record without the ones before it.
func derive(seed, i uint64) uint64 { return mix(seed + (i+1)*0x9e3779b97f4a7c15) }

// below maps a random number to [0, n).
func below(random uint64, n int) int {
	high, _ := bits.Mul64(random, uint64(n))
	return int(high)
}

// fraction maps a random number to [0, 1).
func fraction(random uint64) float64 { return float64(random>>11) / (1 << 53) }

// permutation is a seeded shuffle of [0, size) that takes no memory.
type permutation struct {
	size, mask uint64
	shift      int
	keys       [3]uint64
}

func newPermutation(size int, seed uint64) *permutation {
	width := bits.Len(uint(size))
	return &permutation{
		size: uint64(size), mask: 1<<width - 1, shift: width/2 + 1,
		keys: [3]uint64{derive(seed, 0), derive(seed, 1), derive(seed, 2)},
	}
}

// at permutes the next power of two, and repeats until the result is in range.
func (p *permutation) at(i int) int {
	x := uint64(i)
	for {
		for _, key := range p.keys {
			x = (x*(key|1) + key>>32) & p.mask
			x ^= x >> p.shift
		}
		if x < p.size {
			return int(x)
		}
	}
}
