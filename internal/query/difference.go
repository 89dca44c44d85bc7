package query

import (
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// difference lacks before for an added edge, and after for a removed one.
type difference struct {
	before, after      *servicemap.Edge
	changes            []string
	ratio              float64
	errorRate, latency *servicemap.Shift
}

func (d *difference) key() Key {
	if d.after == nil {
		return nameKey(d.before)
	}
	return nameKey(d.after)
}

// comparison is how the edges of two ranges are compared.
type comparison struct {
	// scale makes counts after comparable with counts before, and factor is as in Baseline.
	scale         scales
	factor        float64
	before, after histograms
}

// compare takes edges that are sorted by name.
func (c *comparison) compare(before, after []servicemap.Edge) []difference {
	var all []difference
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && nameKey(&before[0]).compare(nameKey(&after[0])) < 0:
			all = append(all, difference{before: &before[0]})
			before = before[1:]
		case len(before) == 0 || nameKey(&before[0]) != nameKey(&after[0]):
			all = append(all, difference{after: &after[0]})
			after = after[1:]
		default:
			if d := c.differ(&before[0], &after[0]); len(d.changes) > 0 {
				all = append(all, d)
			}
			before = before[1:]
			after = after[1:]
		}
	}
	return all
}

// enoughTraced keeps the luck of sampling from passing for a change: at an even rate, each range would hold 50 calls.
func (c *comparison) enoughTraced(before, after *servicemap.Calls) bool {
	sampled := func(seen *servicemap.Calls) float64 {
		return float64(max(seen.Requests, 1)) / float64(max(seen.Estimate(), 1))
	}
	scale := c.scale[calls.Trace]
	evenAfter := (float64(before.Estimate()) + float64(after.Estimate())) / (1 + scale)
	return evenAfter*min(scale*sampled(before), sampled(after)) >= 50
}

// differ compares each layer only with itself, and only if it saw the edge in both ranges.
func (c *comparison) differ(before, after *servicemap.Edge) difference {
	d := difference{before: before, after: after, ratio: 1}
	if before.IPC != nil && after.IPC != nil {
		d.compareCalls(calls.IPC, before.IPC, after.IPC, c)
	} else if before.Trace != nil && after.Trace != nil && c.enoughTraced(before.Trace, after.Trace) {
		d.compareCalls(calls.Trace, before.Trace, after.Trace, c)
	}
	if d.latency = c.latencyShift(d.key()); d.latency != nil {
		d.changes = append(d.changes, "latency")
	}
	if before.Network != nil && after.Network != nil {
		d.compareFlows(c.scale[calls.Network], c.factor)
	}
	if before.Inferred != after.Inferred {
		d.changes = append(d.changes, "inferred")
	}
	return d
}

func (d *difference) compareRates(change string, was, is uint64, scale, factor float64) {
	if was+is == 0 {
		return
	}
	ratio := scale * float64(is) / float64(max(was, 1))
	if ratio != 1 && (ratio >= factor || ratio <= 1/factor) {
		d.ratio = ratio
		d.changes = append(d.changes, change)
	} else if !slices.Contains(d.changes, "requests") {
		d.ratio = ratio
	}
}

func (d *difference) compareCalls(layer calls.Layer, before, after *servicemap.Calls, by *comparison) {
	d.compareRates("requests", before.Estimate(), after.Estimate(), by.scale[layer], by.factor)
	for _, counter := range servicemap.FailureCounters {
		was := isUnhealthy(counter, before)
		is := isUnhealthy(counter, after)
		if was != is || is && by.sharesDiffer(counter, before, after) {
			d.changes = append(d.changes, counter.Name)
		}
	}
	if slices.Contains(d.changes, "errors") {
		d.errorRate = &servicemap.Shift{Layer: layer.String(), Before: rounded(before.ErrorRate()), After: rounded(after.ErrorRate())}
	}
}

// sharesDiffer reports whether two shares of failures are the factor apart, and three standard errors too.
func (c *comparison) sharesDiffer(counter servicemap.FailureCounter, before, after *servicemap.Calls) bool {
	requestsBefore := float64(max(before.Requests, 1))
	requestsAfter := float64(max(after.Requests, 1))
	was := float64(counter.Of(before)) / requestsBefore
	is := float64(counter.Of(after)) / requestsAfter
	pooled := (was*requestsBefore + is*requestsAfter) / (requestsBefore + requestsAfter)
	standardError := math.Sqrt(pooled * (1 - pooled) * (1/requestsBefore + 1/requestsAfter))
	return max(was, is) >= c.factor*min(was, is) && math.Abs(is-was) > 3*standardError
}

func isUnhealthy(counter servicemap.FailureCounter, seen *servicemap.Calls) bool {
	status, _ := statusOf(calls.Counts{Requests: seen.Requests, Errors: counter.Of(seen)})
	return status == servicemap.Unhealthy
}

func (d *difference) compareFlows(scale, factor float64) {
	before := d.before
	after := d.after
	d.compareRates("traffic", before.Network.Bytes, after.Network.Bytes, scale, factor)
	if !slices.Equal(before.Ports, after.Ports) {
		d.changes = append(d.changes, "ports")
	}
	if !slices.Equal(before.Via, after.Via) {
		d.changes = append(d.changes, "via")
	}
}
