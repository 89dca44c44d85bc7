package counters

import (
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// result is the calls of one edge in one window.
type result struct {
	stats calls.Stats
	// served is set if the calls are a part of all that the callee served. Its endpoints have timings too.
	served *calls.Stats
	// uncertain is how far the requests and connections may be off.
	uncertain uint64
	// bridged holds the calls that were counted across gaps, by the window in which each began.
	bridged   map[topology.Window]*calls.Events
	baselines uint64
	// replicated says that a replica of Prometheus sent some of the series.
	replicated bool
	remarks    calls.Table
}

func (r *result) addTo(table calls.Table, key calls.Key) {
	for remark, stats := range r.remarks {
		row := table.At(remark)
		row.Seen = row.Seen.With(stats.Seen)
		row.Requests = 1
	}
	// A histogram's buckets may be under another key than its count, which alone shows the callee's other names.
	if r.served != nil && len(r.served.Pulse) > 0 {
		table.At(calls.ServedKey(key.Callee, key.Reporter)).Merge(r.served)
	}
	if key.Side.IsRemark() {
		return
	}
	if r.replicated {
		key.Reporter += calls.Replicated
	}
	if r.stats.Requests|r.stats.Errors|r.stats.Connections > 0 {
		table[key] = &r.stats
	}
	if key.Side == calls.AtCallee {
		key.Side = calls.InDoubt
	} else {
		key.Side = calls.CallerInDoubt
	}
	if r.uncertain > 0 {
		table.At(key).Add("", calls.Counts{Requests: r.uncertain})
	}
	for from, ends := range r.bridged {
		key.GapFrom = from
		table.At(key).AddPulse(ends.Pulse())
	}
}
