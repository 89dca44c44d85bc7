package counters

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// bySlot has a number for each slot of one window.
type bySlot [calls.SlotsPerWindow]uint64

// slotOf returns that of a time in Unix nanoseconds.
func slotOf(at int64) calls.Slot { return calls.SlotAt(at / int64(time.Second)) }

func (b *bySlot) add(at int64, n uint64) {
	if n > 0 {
		i := slotOf(at) % calls.SlotsPerWindow
		b[i] = saturate.Add(b[i], n)
	}
}

func (b *bySlot) merge(other *bySlot) {
	for i := range b {
		b[i] = saturate.Add(b[i], other[i])
	}
}

func (b *bySlot) total() (sum uint64) {
	for i := range b {
		sum = saturate.Add(sum, b[i])
	}
	return sum
}

// takeAbove keeps what lies above a level, and raises the level by that.
func (b *bySlot) takeAbove(level *bySlot) {
	for i := range b {
		b[i] -= min(b[i], level[i])
		level[i] += b[i]
	}
}

// bucket is the durations between two bounds.
type bucket struct{ lower, upper time.Duration }

// tally sums the series of an edge or an endpoint. A bucket is spread only once all its series are in, which is
// cheaper, and rounds less.
type tally struct {
	// counts is by measure.
	counts  [calls.TimedOut + 1]*bySlot
	buckets []bucketTally
}

type bucketTally struct {
	bucket
	counts *bySlot
}

func (t *tally) addCalls(f *messages.Family, gains *bySlot) {
	if f.Measure == messages.Family_CONNECTIONS {
		t.add(calls.Connections, gains)
		return
	}
	if f.Measure == messages.Family_REQUESTS {
		t.add(calls.Requests, gains)
	}
	if f.Measure == messages.Family_ERRORS || f.Failed {
		t.add(calls.Errors, gains)
	}
	if f.Refused {
		t.add(calls.Refused, gains)
	}
	if f.TimedOut {
		t.add(calls.TimedOut, gains)
	}
}

func (t *tally) add(measure calls.Measure, gains *bySlot) {
	if t.counts[measure] == nil {
		t.counts[measure] = &bySlot{}
	}
	t.counts[measure].merge(gains)
}

func (t *tally) addBucket(b bucket, gains *bySlot) {
	i := slices.IndexFunc(t.buckets, func(known bucketTally) bool { return known.bucket == b })
	if i < 0 {
		i = len(t.buckets)
		t.buckets = append(t.buckets, bucketTally{b, &bySlot{}})
	}
	t.buckets[i].counts.merge(gains)
}

func (t *tally) pulse(w topology.Window) calls.Pulse {
	return calls.WritePulse(calls.SlotsIn(topology.Range{From: w, To: w + 1}), func(slot calls.Slot, sums *calls.Sums) {
		i := slot % calls.SlotsPerWindow
		for measure, counts := range t.counts {
			if counts != nil {
				sums.Add(calls.Measure(measure), counts[i])
			}
		}
		for _, b := range t.buckets {
			if b.counts[i] > 0 {
				sums.AddBucket(calls.Total, slot, b.lower, b.upper, b.counts[i])
			}
		}
	})
}
