package ipc

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

const slotNanos = calls.SlotSeconds * int64(time.Second)

// Durations fall into the buckets of an exponential histogram at the finest scale. Bucket zero is for one that is not known.
const (
	perDoubling  = 1 << finestScale
	zeroBucket   = 1
	secondBucket = 24 * perDoubling
	bucketBits   = 9
)

// RequestSeries gathers the calls of one series, as a log tells of them one by one.
type RequestSeries struct {
	series HistogramSeries
	// calls holds for each its slot, and below that its bucket, or zero.
	calls []uint64
}

// NewRequestSeries is ResolveHistogram for such a series.
func (c *Catalog) NewRequestSeries(name string, labels mapping.Labels) *RequestSeries {
	series := c.ResolveHistogram(name, labels, Origin{Delta: true, Alone: true})
	if series.buckets.family != nil {
		series.buckets.family = c.exponential(series.buckets.family)
	}
	return &RequestSeries{series: series}
}

// Request is one call.
type Request struct {
	Series *RequestSeries
	// Seconds is negative if the log does not say how long it took.
	Seconds float64
}

// Requests sums single calls into increases of series. Its zero value is empty.
type Requests struct {
	// OnlyEdges says that no question will tell times apart within a window, or ask when calls were slow.
	OnlyEdges bool

	active []*RequestSeries
	calls  int
	// counts is by bucket, and zero between uses.
	counts [1 << bucketBits]uint32
}

// Add takes the tries of one record, whose time is in Unix nanoseconds.
func (r *Requests) Add(into *Collector, at int64, tries []Request) {
	if !into.admits(tries[len(tries)-1].Series.series.count, at, 1) {
		return
	}
	into.accepted++
	slot := uint64(at / slotNanos)
	if r.OnlyEdges {
		slot -= slot % (topology.WindowSeconds / calls.SlotSeconds)
	}
	for _, try := range tries {
		if len(try.Series.calls) == 0 {
			r.active = append(r.active, try.Series)
		}
		try.Series.calls = append(try.Series.calls, slot<<bucketBits|bucketOf(try.Seconds))
	}
	r.calls += len(tries)
}

// steps holds the bucket within a doubling for each of the first ten bits of a mantissa. It spares a logarithm for each call.
var steps = func() (all [1 << 10]uint8) {
	for i := range all {
		all[i] = uint8(perDoubling * math.Log2(1+(float64(i)+0.5)/float64(len(all))))
	}
	return all
}()

func bucketOf(seconds float64) uint64 {
	const mantissaBits, bias = 52, 1023
	if seconds < 0 {
		return 0
	}
	bits := math.Float64bits(math.Abs(seconds))
	bucket := secondBucket + perDoubling*(int(bits>>mantissaBits)-bias) + int(steps[bits>>(mantissaBits-10)%(1<<10)])
	return uint64(min(max(bucket, zeroBucket), 1<<bucketBits-1))
}

// middleOf is as in Histogram.AddExponential.
func middleOf(bucket uint64) float64 {
	if bucket == zeroBucket {
		return 0
	}
	return math.Exp2((float64(bucket) - secondBucket + 0.5) / perDoubling)
}

// Size is about how much Flush would add to a collector's.
func (r *Requests) Size() int {
	if r.OnlyEdges {
		return 4*r.calls + 256*len(r.active)
	}
	return 32*r.calls + 256*len(r.active)
}

// Flush gives the sums to a collector. Each has a random nanosecond of its slot for a time, since samples of one time count once.
func (r *Requests) Flush(into *Collector) {
	offset := rand.Int64N(slotNanos)
	timeOf := func(call uint64) int64 { return int64(call>>bucketBits)*slotNanos + offset }
	sameSlot := func(a, b uint64) bool { return a>>bucketBits == b>>bucketBits }
	bySlot := func(a, b uint64) int { return cmp.Compare(a>>bucketBits, b>>bucketBits) }
	for _, s := range r.active {
		if !slices.IsSortedFunc(s.calls, bySlot) {
			slices.Sort(s.calls)
		}
		for run := range topology.Runs(s.calls, sameSlot) {
			if s.series.count.family != nil {
				into.put(s.series.count.family, 0, timeOf(run[0]), float64(len(run)))
			}
		}
		for run := range topology.Runs(s.calls, func(a, b uint64) bool { return r.OnlyEdges || sameSlot(a, b) }) {
			r.putLatency(into, s.series.buckets.family, timeOf(run[0]), run)
		}
		s.calls = nil
	}
	r.active = nil
	r.calls = 0
}

func (r *Requests) putLatency(into *Collector, buckets *family, at int64, calls []uint64) {
	for _, call := range calls {
		r.counts[call%(1<<bucketBits)]++
	}
	for _, call := range calls {
		bucket := call % (1 << bucketBits)
		if count := r.counts[bucket]; count > 0 && bucket != 0 && buckets != nil {
			into.put(buckets, middleOf(bucket), at, float64(count))
		}
		r.counts[bucket] = 0
	}
}

// Skip accounts for a record that holds no sample.
func (c *Collector) Skip(reason flow.Reason) { c.skip(reason) }
