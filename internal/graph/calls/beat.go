package calls

import (
	"encoding/binary"
	"iter"
	"time"
)

// Measure is one of the sums that are kept for a slot. The values are stored.
type Measure uint8

// The counts that only slots have.
const (
	// Retries counts the calls that repeated one which had failed.
	Retries Measure = 14 + iota
	// Inherited counts a service's failed requests in which a call to another had failed.
	Inherited
)

// Timing is a kind of duration. Its own measure is the sum in microseconds, and those after it are a histogram's bins.
type Timing Measure

// The timings.
const (
	// Total is the whole time of a call or a request.
	Total Timing = 16 + iota*timingMeasures
	// Gap is how much longer a call took at the client than at the server.
	Gap
	// Own is the time of a request in which its service waited for no other.
	Own
	// Steps is no duration, but how many more spans a service made in a request. It has bins and no sum.
	Steps
)

const timingMeasures = 72

// A slot's histogram joins four of Latency's bins into one, which leaves two for each doubling.
const coarseBits = 2

// Timing returns the timing that the measure belongs to, if any, and its bin. That is -1 for the sum.
func (m Measure) Timing() (timing Timing, bin int, isTiming bool) {
	if m < Measure(Total) {
		return 0, 0, false
	}
	offset := (m - Measure(Total)) % timingMeasures
	return Timing(m - offset), int(offset) - 1, true
}

// SlotBins is how many bins a slot's histogram can have.
const SlotBins = timingMeasures - 1

// MiddleOfSlotBin is the duration that a bin of a slot's histogram stands for.
func MiddleOfSlotBin(bin int) time.Duration {
	return (startOf(bin<<coarseBits) + startOf((bin+1)<<coarseBits)) / 2
}

// Beat is the sums of one slot as they are stored: for each that is not zero, in order, its measure and a varint.
type Beat []byte

// All yields the sums. It stops at damage.
func (b Beat) All() iter.Seq2[Measure, uint64] {
	return func(yield func(Measure, uint64) bool) {
		for len(b) >= 2 {
			n := uint64(b[1])
			size := 1
			if n >= 0x80 {
				n, size = binary.Uvarint(b[1:])
			}
			if size <= 0 || !yield(Measure(b[0]), n) {
				return
			}
			b = b[1+size:]
		}
	}
}

// Get returns one sum.
func (b Beat) Get(wanted Measure) uint64 {
	for measure, n := range b.All() {
		if measure == wanted {
			return n
		}
	}
	return 0
}

// counts returns the part that comes before the timings.
func (b Beat) counts() Beat {
	rest := b
	for len(rest) >= 2 && rest[0] < byte(Total) {
		_, size := binary.Uvarint(rest[1:])
		if size <= 0 {
			break
		}
		rest = rest[1+size:]
	}
	return b[:len(b)-len(rest)]
}
