package ipc

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

const slotNanos = calls.SlotSeconds * int64(time.Second)

// Request is one call that a log tells of.
type Request struct {
	Series HistogramSeries
	// Seconds is negative if the log does not say how long it took.
	Seconds float64
}

// Requests sums single calls into increases of series. Its zero value is empty.
type Requests struct{ sums map[requestSum]float64 }

type requestSum struct {
	family *family
	slot   int64
	bound  float64
}

// Add takes the tries of one record, whose time is in Unix nanoseconds.
func (r *Requests) Add(into *Collector, at int64, tries []Request) {
	if !into.admits(tries[len(tries)-1].Series.count, at, 1) {
		return
	}
	into.accepted++
	if r.sums == nil {
		r.sums = map[requestSum]float64{}
	}
	for _, try := range tries {
		if count := try.Series.count.family; count != nil {
			r.sums[requestSum{family: count, slot: at / slotNanos}]++
		}
		if buckets := try.Series.buckets.family; buckets != nil && try.Seconds >= 0 {
			r.sums[requestSum{buckets, at / slotNanos, middleOfBucket(try.Seconds)}]++
		}
	}
}

// ResolveRequests is ResolveHistogram for calls that come one by one.
func (c *Catalog) ResolveRequests(name string, labels mapping.Labels) HistogramSeries {
	series := c.ResolveHistogram(name, labels, Origin{Delta: true, Alone: true})
	if series.buckets.family != nil {
		series.buckets.family = c.exponential(series.buckets.family)
	}
	return series
}

// middleOfBucket is as in Histogram.AddExponential, at the finest scale.
func middleOfBucket(seconds float64) float64 {
	const perDoubling = 1 << finestScale
	if seconds == 0 {
		return 0
	}
	return math.Exp2((math.Floor(perDoubling*math.Log2(seconds)) + 0.5) / perDoubling)
}

// Size is about how much Flush would add to a collector's.
func (r *Requests) Size() int { return 32 * len(r.sums) }

// Flush gives the sums to a collector. Each has a random nanosecond of its slot for a time, since samples of one time count once.
func (r *Requests) Flush(into *Collector) {
	offset := rand.Int64N(slotNanos)
	order := func(a, b requestSum) int {
		if a.family != b.family {
			return cmp.Compare(a.family.id, b.family.id)
		}
		return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.bound, b.bound))
	}
	for _, sum := range slices.SortedFunc(maps.Keys(r.sums), order) {
		into.put(sum.family, sum.bound, sum.slot*slotNanos+offset, r.sums[sum])
	}
	clear(r.sums)
}

// Skip accounts for a record that holds no sample.
func (c *Collector) Skip(reason flow.Reason) { c.skip(reason) }
