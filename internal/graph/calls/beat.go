package calls

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
)

// Measure is one of the sums that are kept for a slot. The values are stored.
type Measure uint8

// The counts. The first seven are those of Stats.
const (
	Requests Measure = iota
	Errors
	Connections
	Refused
	TimedOut
	Fatal
	Survived
	// Retries counts the calls that repeated one which had failed.
	Retries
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

// Sums is a Beat that can be added to.
type Sums struct {
	// list is sorted by measure.
	list []sum
}

type sum struct {
	measure Measure
	n       uint64
}

func (s *Sums) at(measure Measure) *uint64 {
	i := 0
	for i < len(s.list) && s.list[i].measure < measure {
		i++
	}
	if i == len(s.list) || s.list[i].measure != measure {
		s.list = slices.Insert(s.list, i, sum{measure: measure})
	}
	return &s.list[i].n
}

// Add adds to a count.
func (s *Sums) Add(measure Measure, n uint64) {
	if n > 0 {
		at := s.at(measure)
		*at = saturate.Add(*at, n)
	}
}

// Time adds one duration.
func (s *Sums) Time(timing Timing, d time.Duration) {
	s.Add(Measure(timing), uint64(min(max(d, 0), longest)/time.Microsecond))
	s.Add(Measure(timing)+1+Measure(binOf(d)>>coarseBits), 1)
}

// Step adds a request with so many steps. The bins are exact up to three, and then two for each doubling.
func (s *Sums) Step(steps uint64) {
	shift := max(bits.Len64(steps)-2, 0)
	bin := shift<<1 + int(steps>>shift)
	s.Add(Measure(min(int(Steps)+1+bin, math.MaxUint8)), 1)
}

// FewestSteps returns where a bin of Steps begins.
func FewestSteps(bin int) int {
	shift := max(bin>>1-1, 0)
	return (bin - shift<<1) << shift
}

// Spread adds a histogram. The sum of its durations is taken from the middles of its bins.
func (s *Sums) Spread(timing Timing, histogram *Latency) {
	for i, n := range histogram.bins {
		bin := min(histogram.first+i, binOf(longest))
		middle := (startOf(bin) + startOf(bin+1)) / 2
		s.Add(Measure(timing), saturate.Round(float64(n)*float64(middle/time.Microsecond)))
		s.Add(Measure(timing)+1+Measure(bin>>coarseBits), n)
	}
}

// AddBucket spreads n durations of a slot evenly from lower to upper, and takes their sum from the middle.
// Each slot rounds at another point, so that slots with one call each fill the bucket as evenly as one with many.
func (s *Sums) AddBucket(timing Timing, slot Slot, lower, upper time.Duration, n uint64) {
	const goldenRatio = 0x9e3779b9
	lower = min(max(lower, 0), longest)
	upper = min(max(upper, lower), longest)
	s.Add(Measure(timing), saturate.Round(float64(n)*float64((lower+upper)/2/time.Microsecond)))
	rounding := float64(uint32(slot)*goldenRatio)/(1<<32) - 0.5
	last := binOf(max(upper-1, lower)) >> coarseBits
	for bin, given := binOf(lower)>>coarseBits, uint64(0); given < n; bin++ {
		upTo := n
		if bin < last {
			share := float64(startOf((bin+1)<<coarseBits)-lower) / float64(upper-lower)
			upTo = min(saturate.Round(max(float64(n)*share+rounding, 0)), n)
		}
		s.Add(Measure(timing)+1+Measure(bin), upTo-given)
		given = upTo
	}
}

func (s *Sums) appendBeat(beat Beat) Beat {
	for _, entry := range s.list {
		if entry.n > 0 {
			beat = binary.AppendUvarint(append(beat, byte(entry.measure)), entry.n)
		}
	}
	return beat
}

// Recorder gathers sums by slot, in any order. Its zero value is empty.
type Recorder struct {
	// slots is sorted.
	slots []recorded
}

type recorded struct {
	slot Slot
	sums Sums
}

// At returns the sums of a slot, which last until the next call.
func (r *Recorder) At(slot Slot) *Sums {
	if last := len(r.slots) - 1; last >= 0 && r.slots[last].slot == slot {
		return &r.slots[last].sums
	}
	i, found := slices.BinarySearchFunc(r.slots, slot, func(r recorded, slot Slot) int { return cmp.Compare(r.slot, slot) })
	if !found {
		const usualSums = 6
		r.slots = slices.Insert(r.slots, i, recorded{slot, Sums{make([]sum, 0, usualSums)}})
	}
	return &r.slots[i].sums
}

// Pulse returns what has been gathered.
func (r *Recorder) Pulse() Pulse {
	var w pulseWriter
	beat := make(Beat, 0, 128)
	for i := range r.slots {
		beat = r.slots[i].sums.appendBeat(beat[:0])
		w.write(r.slots[i].slot, beat)
	}
	return w.pulse
}
