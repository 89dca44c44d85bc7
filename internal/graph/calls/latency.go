package calls

import (
	"math/bits"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
)

// Each doubling of microseconds has eight bins, so a bin's middle is within about 6% of all that it holds.
const (
	binBits  = 3
	longest  = 24 * time.Hour
	binLimit = 40 << binBits
)

// Latency is a histogram with fixed bins. The zero value is empty.
type Latency struct {
	first int
	bins  []uint64
}

func binOf(d time.Duration) int {
	micros := uint64(min(max(d, 0), longest) / time.Microsecond)
	shift := max(bits.Len64(micros)-binBits-1, 0)
	return shift<<binBits + int(micros>>shift)
}

func startOf(bin int) time.Duration {
	shift := max(bin>>binBits-1, 0)
	return time.Duration(bin-shift<<binBits) << shift * time.Microsecond
}

// Add counts one duration.
func (l *Latency) Add(d time.Duration) {
	bin := binOf(d)
	l.cover(bin, bin+1)
	l.bins[bin-l.first]++
}

// AddBucket spreads n durations evenly from lower to upper. For a bucket with no upper bound, give the lower twice.
// It rounds, so add each bucket's whole count at once.
func (l *Latency) AddBucket(lower, upper time.Duration, n uint64) {
	lower = min(max(lower, 0), longest)
	upper = min(max(upper, 0), longest)
	last := binOf(max(upper-1, lower))
	for bin, given := binOf(lower), uint64(0); given < n; bin++ {
		upTo := n
		if bin < last {
			upTo = min(saturate.Round(float64(n)*float64(startOf(bin+1)-lower)/float64(upper-lower)), n)
		}
		if upTo > given {
			l.cover(bin, bin+1)
			l.bins[bin-l.first] = saturate.Add(l.bins[bin-l.first], upTo-given)
			given = upTo
		}
	}
}

func (l *Latency) cover(from, to int) {
	if len(l.bins) == 0 {
		l.first = from
	}
	if from < l.first {
		l.bins = slices.Insert(l.bins, 0, make([]uint64, l.first-from)...)
		l.first = from
	}
	if missing := to - l.first - len(l.bins); missing > 0 {
		l.bins = append(l.bins, make([]uint64, missing)...)
	}
}

func (l *Latency) merge(first int, bins []uint64) {
	if len(bins) == 0 {
		return
	}
	l.cover(first, first+len(bins))
	for i, n := range bins {
		l.bins[first-l.first+i] = saturate.Add(l.bins[first-l.first+i], n)
	}
}

// Empty reports whether no duration was added.
func (l *Latency) Empty() bool { return len(l.bins) == 0 }

// Quantile returns the duration that this share of the calls did not exceed.
func (l *Latency) Quantile(q float64) time.Duration {
	var total, below float64
	for _, n := range l.bins {
		total += float64(n)
	}
	for i, n := range l.bins {
		below += float64(n)
		if below >= q*total {
			return (startOf(l.first+i) + startOf(l.first+i+1)) / 2
		}
	}
	return 0
}
