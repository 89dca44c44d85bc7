// Package saturate does arithmetic on counts that stops at the greatest value. A sum that wrapped would pass for a small one.
package saturate

import (
	"math"
	"math/bits"
)

// Add returns the sum, or math.MaxUint64 if that is less.
func Add(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}

// Round returns the nearest count. Go leaves the conversion of a float that is out of range to the processor.
func Round(value float64) uint64 {
	switch {
	case value >= math.MaxUint64:
		return math.MaxUint64
	case value > 0:
		return uint64(math.Round(value))
	}
	return 0
}
