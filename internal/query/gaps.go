package query

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/topology"
	"github.com/svcmap/svcmap/messages"
)

// steadyFeed starts the names of the feeds that are expected to report in every window.
const steadyFeed = "kafka:"

// layerFeed starts the name of a whole layer, which is such a feed once there is more than the network's.
const layerFeed = "layer:"

// coverage is what each feed reported in each window of some periods.
type coverage map[topology.Window]map[string]*messages.Coverage

// withLayers returns the coverage of the layers that are read.
func (c coverage) withLayers(layers *[calls.Layers]layer) coverage {
	if !layers[calls.Network].live {
		c = coverage{}
	}
	if !layers[calls.IPC].live && !layers[calls.Trace].live {
		return c
	}
	heard := func(l calls.Layer, windows iter.Seq[topology.Window]) {
		for w := range windows {
			if c[w] == nil {
				c[w] = map[string]*messages.Coverage{}
			}
			c[w][layerFeed+l.String()] = &messages.Coverage{}
		}
	}
	heard(calls.Network, maps.Keys(c))
	for _, l := range calls.CallLayers() {
		if layers[l].live {
			heard(l, maps.Keys(layers[l].counters))
		}
	}
	return c
}

// within lists, in order, the windows of the span on which anything was reported.
func (c coverage) within(span topology.Span) []topology.Window {
	var windows []topology.Window
	for w := range c {
		if span.Contains(w) {
			windows = append(windows, w)
		}
	}
	slices.Sort(windows)
	return windows
}

func (c coverage) steadyFeeds() map[string]bool {
	steady := map[string]bool{}
	for _, feeds := range c {
		for feed := range feeds {
			if strings.HasPrefix(feed, steadyFeed) || strings.HasPrefix(feed, layerFeed) {
				steady[feed] = true
			}
		}
	}
	return steady
}

// gaps names what is missing from the span, before the window that is open.
func (c coverage) gaps(span topology.Span, open topology.Window) []servicemap.Gap {
	span.To = min(span.To, open)
	list := gapList{gaps: []servicemap.Gap{}, latest: map[[2]string]int{}}
	steady, next := c.steadyFeeds(), span.From
	for _, w := range c.within(span) {
		list.add(next, w, servicemap.NoData, "")
		next = w + 1
		for feed := range steady {
			if c[w][feed] == nil {
				list.add(w, next, servicemap.FeedSilent, feed)
			}
		}
		for feed, reported := range c[w] {
			if reported.Lost > 0 {
				list.add(w, next, servicemap.RecordsLost, feed)
			}
		}
	}
	list.add(next, span.To, servicemap.NoData, "")
	slices.SortFunc(list.gaps, func(a, b servicemap.Gap) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Feed, b.Feed))
	})
	return list.gaps
}

// gapList joins the gaps of one reason and feed that touch.
type gapList struct {
	gaps   []servicemap.Gap
	latest map[[2]string]int
}

func (l *gapList) add(from, to topology.Window, reason, feed string) {
	if from >= to {
		return
	}
	if i, found := l.latest[[2]string{reason, feed}]; found && l.gaps[i].To.Equal(from.Start()) {
		l.gaps[i].To = to.Start()
		return
	}
	l.latest[[2]string{reason, feed}] = len(l.gaps)
	l.gaps = append(l.gaps, servicemap.Gap{From: from.Start(), To: to.Start(), Reason: reason, Feed: feed})
}

func freshness(progress *messages.Progress, now time.Time) *servicemap.Freshness {
	fresh := &servicemap.Freshness{WaitingWindows: int(progress.WaitingWindows)}
	if progress.AsOf > 0 {
		fresh.AsOf = new(time.UnixMilli(progress.AsOf).UTC())
		fresh.LagSeconds = float64(max(now.UnixMilli()-progress.AsOf, 0)) / 1000
	}
	return fresh
}
