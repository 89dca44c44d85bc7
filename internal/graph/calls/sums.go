package calls

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Sums is a Beat that can be added to. It is large, and meant to be used again.
type Sums struct {
	// touched has a bit for each measure that may not be zero.
	touched [4]uint64
	values  [math.MaxUint8 + 1]uint64
}

// Add adds to a count.
func (s *Sums) Add(measure Measure, n uint64) {
	s.touched[measure/64] |= 1 << (measure % 64)
	s.values[measure] = saturate.Add(s.values[measure], n)
}

func (s *Sums) take(measure Measure, n uint64) { s.values[measure] = less(s.values[measure], n) }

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

// drain appends the sums to a beat, and leaves them empty.
func (s *Sums) drain(beat Beat) Beat {
	for word, touched := range s.touched {
		for ; touched != 0; touched &= touched - 1 {
			measure := 64*word + bits.TrailingZeros64(touched)
			if n := s.values[measure]; n > 0 {
				beat = binary.AppendUvarint(append(beat, byte(measure)), n)
			}
			s.values[measure] = 0
		}
	}
	clear(s.touched[:])
	return beat
}

// Events lists a few counts, in any order of time. Its zero value is empty.
type Events []event

type event struct {
	slot    Slot
	measure Measure
	n       uint64
}

// Add adds to a count.
func (e *Events) Add(slot Slot, measure Measure, n uint64) { *e = append(*e, event{slot, measure, n}) }

// Pulse sums them.
func (e Events) Pulse() Pulse {
	var w pulseWriter
	var sums Sums
	sorted := slices.SortedFunc(slices.Values(e), func(a, b event) int { return cmp.Compare(a.slot, b.slot) })
	for run := range topology.Runs(sorted, func(a, b event) bool { return a.slot == b.slot }) {
		for _, counted := range run {
			sums.Add(counted.measure, counted.n)
		}
		w.drain(run[0].slot, &sums)
	}
	return w.pulse
}

// WindowRecorder gathers the sums of one window after another, and allocates only their pulses.
type WindowRecorder struct {
	slots   [SlotsPerWindow]Sums
	touched uint32
	scratch pulseWriter
}

// At returns the sums of a slot, which counts from the window's start.
func (r *WindowRecorder) At(slot int) *Sums {
	r.touched |= 1 << slot
	return &r.slots[slot]
}

// Pulse returns what has been gathered, and leaves the recorder empty.
func (r *WindowRecorder) Pulse(first Slot) Pulse {
	r.scratch = pulseWriter{pulse: r.scratch.pulse[:0]}
	for ; r.touched != 0; r.touched &= r.touched - 1 {
		slot := bits.TrailingZeros32(r.touched)
		r.scratch.drain(first+Slot(slot), &r.slots[slot])
	}
	return slices.Clone(r.scratch.pulse)
}
