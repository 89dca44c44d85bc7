package ipc

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
	"github.com/svcmap/svcmap/messages"
)

// finestScale has eight buckets for each doubling. Finer ones are merged, so that a sender may change its scale.
const finestScale = 3

var errBucket = errors.New("a bucket's bound or count is not a number, or its count is negative")

// Bucket is a number of calls, and a duration in the histogram's unit.
type Bucket struct{ Bound, Count float64 }

// Histogram is one point of a histogram that arrives whole.
type Histogram struct {
	Count float64
	// Each bucket counts all calls up to its bound, unless the histogram is exponential.
	Buckets     []Bucket
	exponential bool
}

// Reset empties the histogram, and keeps its memory.
func (h *Histogram) Reset() { *h = Histogram{Buckets: h.Buckets[:0]} }

// AddUpTo adds the calls between the last bound and this one.
func (h *Histogram) AddUpTo(bound, count float64) {
	if n := len(h.Buckets); n > 0 {
		count += h.Buckets[n-1].Count
	}
	h.Buckets = append(h.Buckets, Bucket{bound, count})
}

// AddZero adds the calls that took no time to an exponential histogram, before its other buckets.
func (h *Histogram) AddZero(count float64) { h.addNear(0, count) }

// AddExponential adds the calls from base^index to base^(index+1), where base is 2^(2^-scale). Indexes must ascend.
func (h *Histogram) AddExponential(scale, index int, count float64) {
	if scale > finestScale {
		scale, index = finestScale, index>>(scale-finestScale)
	}
	h.addNear(math.Exp2(math.Ldexp(float64(index)+0.5, -scale)), count)
}

func (h *Histogram) addNear(middle, count float64) {
	h.exponential = true
	if n := len(h.Buckets); n > 0 && h.Buckets[n-1].Bound == middle {
		h.Buckets[n-1].Count += count
	} else if count != 0 {
		h.Buckets = append(h.Buckets, Bucket{middle, count})
	}
}

// HistogramSeries is what a histogram's name and labels mean.
type HistogramSeries struct{ count, buckets Series }

// ResolveHistogram is Resolve for the count and the buckets of a histogram.
func (c *Catalog) ResolveHistogram(name string, labels mapping.Labels, origin Origin) HistogramSeries {
	return HistogramSeries{c.Resolve(name+mapping.CountSuffix, labels, origin), c.Resolve(name+mapping.BucketSuffix, labels, origin)}
}

// AddHistogram takes a point, which is one record. Its count may be a stale marker.
func (c *Collector) AddHistogram(series HistogramSeries, at int64, h *Histogram) {
	judged := series.count
	if judged.skipped == Irrelevant {
		judged = Series{family: series.buckets.family, skipped: series.buckets.skipped}
	}
	if !c.admits(judged, at, h.Count) {
		return
	}
	if slices.ContainsFunc(h.Buckets, func(b Bucket) bool { return math.IsNaN(b.Bound) || !isCount(b.Count) }) {
		c.Malformed(errBucket)
		return
	}
	c.accepted++
	if series.count.family != nil {
		c.put(series.count.family, 0, at, h.Count)
	}
	family := series.buckets.family
	if family == nil {
		return
	}
	if h.exponential {
		family = c.exponential(family)
	}
	for _, bucket := range h.Buckets {
		c.put(family, bucket.Bound*series.buckets.unit, at, bucket.Count)
	}
}

// exponential returns the twin of a family of buckets whose counts do not include each other.
func (c *Catalog) exponential(f *family) *family {
	twin, known := c.families.get(^f.id)
	if !known {
		described := &messages.Family{}
		_ = described.UnmarshalVT(f.encoded) // it was encoded here
		// A Prometheus may send both forms of one histogram, which then gives the same quantiles from twice the weight.
		described.Id = ^f.id
		described.Measure = messages.Family_LATENCY_NEAR
		twin.family = familyOf(described)
		c.families.put(^f.id, twin)
	}
	return twin.family
}

// In gives the series the unit that its metric states, in place of the one that its name implies, if that is one of time.
func (s HistogramSeries) In(unit string) HistogramSeries {
	s.buckets.unit = cmp.Or(mapping.SecondsIn(unit), s.buckets.unit)
	return s
}
