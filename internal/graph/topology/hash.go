package topology

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Partition spreads names evenly over n parts. Stored data depends on it, so it must never change.
func Partition(name string, n int) int { return int(xxh3.HashString(name) % uint64(n)) }

// Mix hashes two words into one. Results are stored, so it must never change.
func Mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd6e8feb86659fd93)
	high, low = bits.Mul64(high^low, 0xa0761d6478bd642f)
	return high ^ low
}

// Bit is 1 for true.
func Bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
