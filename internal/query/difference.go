package query

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// difference lacks before for an added edge, and after for a removed one.
type difference struct {
	before, after *servicemap.Edge
	changes       []string
	ratio         float64
}

func (d *difference) key() Key {
	if d.after == nil {
		return nameKey(d.before)
	}
	return nameKey(d.after)
}

// compare takes edges that are sorted by name. Scale makes bytes after comparable with bytes before.
func compare(before, after []servicemap.Edge, scale scales, factor float64) []difference {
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
			if d := differ(&before[0], &after[0], scale, factor); len(d.changes) > 0 {
				all = append(all, d)
			}
			before = before[1:]
			after = after[1:]
		}
	}
	return all
}

// enoughTraced keeps the luck of sampling from passing for a change: at an even rate, the shorter range would hold 50 calls.
func enoughTraced(inBoth uint64, scale float64) bool {
	return float64(inBoth)*min(scale, 1)/(1+scale) >= 50
}

// differ compares each layer only with itself, and only if it saw the edge in both ranges.
func differ(before, after *servicemap.Edge, scale scales, factor float64) difference {
	d := difference{before: before, after: after, ratio: 1}
	if before.IPC != nil && after.IPC != nil {
		d.compareCalls(before.IPC, after.IPC, scale[calls.IPC], factor)
	} else if before.Trace != nil && after.Trace != nil && enoughTraced(before.Trace.Requests+after.Trace.Requests, scale[calls.Trace]) {
		d.compareCalls(before.Trace, after.Trace, scale[calls.Trace], factor)
	}
	if before.Network != nil && after.Network != nil {
		d.compareFlows(scale[calls.Network], factor)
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

func (d *difference) compareCalls(before, after *servicemap.Calls, scale, factor float64) {
	d.compareRates("requests", before.Estimate(), after.Estimate(), scale, factor)
	for _, counter := range servicemap.FailureCounters {
		if isUnhealthy(counter, before) != isUnhealthy(counter, after) {
			d.changes = append(d.changes, counter.Name)
		}
	}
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
