package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// steadyFeed starts the names of the feeds that are expected to report in every window.
const steadyFeed = "kafka:"

// layerFeed starts the name of a whole layer, which is such a feed once there is more than the network's.
const layerFeed = "layer:"

// coverage is what was reported in the periods around a range, in the layers that are read.
type coverage struct {
	heard rollup.Runs
	// steady holds the windows of each feed that should report in all, and lost those in which a feed dropped records.
	steady, lost map[string]rollup.Runs
}

func coverageOf(layers *[calls.Layers]layer, span topology.Range) coverage {
	c := coverage{steady: map[string]rollup.Runs{}, lost: map[string]rollup.Runs{}}
	for l := range calls.Layer(calls.Layers) {
		if layers[l].live {
			c.heard = c.heard.Union(layers[l].heard)
			for feed, lost := range layers[l].manifest.Lost {
				c.lost[feed] = c.lost[feed].Union(lost)
			}
			if hasCalls(layers) {
				c.steady[layerFeed+l.String()] = layers[l].heard
			}
		}
	}
	if network := &layers[calls.Network]; network.live {
		for feed, heard := range network.manifest.Heard {
			if near := heard.Within(rollup.Periods(span)); strings.HasPrefix(feed, steadyFeed) && len(near) > 0 {
				c.steady[feed] = near
			}
		}
	}
	return c
}

// within lists, in order, the windows of the span on which anything was reported.
func (c coverage) within(span topology.Range) (windows []topology.Window) {
	for _, run := range c.heard.Within(span) {
		windows = slices.AppendSeq(windows, run.Windows())
	}
	return windows
}

// gaps names what is missing from the span, before the window that is open.
func (c coverage) gaps(span topology.Range, open topology.Window) []servicemap.Gap {
	gaps := []servicemap.Gap{}
	add := func(missing rollup.Runs, reason, feed string) {
		for _, run := range missing {
			gaps = append(gaps, servicemap.Gap{From: run.From.Start(), To: run.To.Start(), Reason: reason, Feed: feed})
		}
	}
	span.To = min(span.To, open)
	heard := c.heard.Within(span)
	add(rollup.Runs{span}.Without(heard), servicemap.NoData, "")
	for feed, reported := range c.steady {
		add(heard.Without(reported), servicemap.FeedSilent, feed)
	}
	for feed, lost := range c.lost {
		add(lost.Within(span), servicemap.RecordsLost, feed)
	}
	slices.SortFunc(gaps, func(a, b servicemap.Gap) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Feed, b.Feed))
	})
	return gaps
}

// heldUp names the windows of the range that lack records which were acknowledged, because of a fault.
func (q *inquiry) heldUp() (gaps []servicemap.Gap) {
	var windows [calls.Layers]rollup.Runs
	for _, held := range q.progress.HeldUp {
		layer := held.Lane.Stage().Layer()
		windows[layer] = windows[layer].Union(held.Windows.Within(q.Span))
	}
	for layer, runs := range windows {
		for _, run := range runs {
			if l := calls.Layer(layer); q.shows(l) {
				gap := servicemap.Gap{From: run.From.Start(), To: run.To.Start(), Reason: servicemap.HeldUp}
				gap.Feed = layerFeed + l.String()
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

// withinRange cuts gaps, which are of whole windows, to the range.
func (q *inquiry) withinRange(gaps []servicemap.Gap) []servicemap.Gap {
	for i := range gaps {
		part := q.timeRange().Within(servicemap.Range{From: gaps[i].From, To: gaps[i].To})
		gaps[i].From = part.From
		gaps[i].To = part.To
	}
	return slices.DeleteFunc(gaps, func(gap servicemap.Gap) bool { return gap.From.Equal(gap.To) })
}

// whereDataIs returns a note if the range misses all that is stored, as the usual one does after old files were sent.
func (q *inquiry) whereDataIs() []string {
	var stored rollup.Runs
	for l := range calls.Layer(calls.Layers) {
		if q.shows(l) {
			stored = stored.Union(q.layers[l].manifest.Heard[rollup.AnyFeed])
		}
	}
	if len(stored) == 0 || len(stored.Within(q.Span)) > 0 {
		return nil
	}
	extent := stored.Extent()
	return []string{fmt.Sprintf("This range has no data. There is some from %s to %s.",
		extent.From.Start().Format(time.RFC3339), extent.To.Start().Format(time.RFC3339))}
}

// lateRecords returns a note if the range holds flow records that could not be compared with the others of their time.
func (q *inquiry) lateRecords() []string {
	network := &q.layers[calls.Network]
	if !network.live {
		return nil
	}
	var late topology.Range
	for _, entry := range network.manifest.Within(q.Span) {
		if entry.Late {
			late = late.Union(entry.Period.Range())
		}
	}
	if late.Empty() {
		return nil
	}
	return []string{fmt.Sprintf("Some flow records of %s to %s came after the others had expired, and were judged apart "+
		"from them. Network edges of that time are uncertain in their direction, their counts and their ends "+
		"beyond an intermediary.", late.From.Start().Format(time.RFC3339), late.To.Start().Format(time.RFC3339))}
}

func freshness(progress *actors.State, now time.Time) *servicemap.Freshness {
	fresh := &servicemap.Freshness{WaitingWindows: progress.WaitingWindows}
	if progress.AsOf > 0 {
		fresh.AsOf = new(time.UnixMilli(progress.AsOf).UTC())
		fresh.LagSeconds = float64(max(now.UnixMilli()-progress.AsOf, 0)) / 1000
	}
	return fresh
}
