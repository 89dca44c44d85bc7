package counters

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// scrapeSpread is how far the times of one scrape's samples may differ.
const scrapeSpread = int64(100 * time.Millisecond)

// family is a counter, or the buckets of a histogram in order of their bounds.
type family struct {
	id uint64
	// described is its latest meaning, which windows share while its hash stays the same.
	described *messages.Family
	hash      uint64
	// own is the target under which the times of its samples are noted.
	own   uint64
	lanes []lane
	// page is the window that it was last added to, and edge its edge there.
	page *page
	edge *edge
	// next is the lane after the one last used, which is mostly the one wanted.
	next int
	// visited is the last walk that came by it.
	visited uint64
}

// member is a family with its meaning in one window.
type member struct {
	*family
	*messages.Family
	// earlier is set, during a count, for a family that has samples only in the windows before.
	earlier bool
}

// lane is one series.
type lane struct {
	bound  float64
	points []point
}

type point struct {
	at    int64
	value uint64
}

// target is when something was scraped.
type target struct {
	id      uint64
	scrapes []int64
	// repeated is set, in a whole store, once a series has two samples.
	repeated bool
}

func (f *family) lane(bound float64) *lane {
	i := f.next
	if i >= len(f.lanes) || f.lanes[i].bound != bound {
		var found bool
		if i, found = slices.BinarySearchFunc(f.lanes, bound, func(l lane, bound float64) int { return cmp.Compare(l.bound, bound) }); !found {
			f.lanes = slices.Insert(f.lanes, i, lane{bound: bound})
		}
	}
	f.next = i + 1
	return &f.lanes[i]
}

func (f *family) forget(w topology.Window) {
	for i := range f.lanes {
		l := &f.lanes[i]
		from, to := l.within(w)
		l.points = slices.Delete(l.points, from, to)
	}
	f.lanes = slices.DeleteFunc(f.lanes, func(l lane) bool { return len(l.points) == 0 })
}

// insert keeps the larger of two values for one time, which is the same whichever came first.
func (l *lane) insert(p point) (i int, changed bool) {
	if i = len(l.points); i == 0 || l.points[i-1].at < p.at {
		l.points = append(l.points, p)
		return i, true
	}
	if i = sort.Search(i, func(i int) bool { return l.points[i].at >= p.at }); l.points[i].at != p.at {
		l.points = slices.Insert(l.points, i, p)
		return i, true
	}
	changed = p.value > l.points[i].value
	l.points[i].value = max(l.points[i].value, p.value)
	return i, changed
}

func (l *lane) within(w topology.Window) (from, to int) {
	from = sort.Search(len(l.points), func(i int) bool { return ipc.WindowOf(l.points[i].at) >= w })
	for to = from; to < len(l.points) && ipc.WindowOf(l.points[to].at) == w; {
		to++
	}
	return from, to
}

// scrapedBefore reports whether a scrape from the window on came before the one at this time.
func (t *target) scrapedBefore(since topology.Window, at int64) bool {
	if t == nil {
		return false
	}
	i, _ := slices.BinarySearch(t.scrapes, at-scrapeSpread)
	return i > 0 && ipc.WindowOf(t.scrapes[i-1]) >= since
}
