package counters

import (
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/messages"
)

// Affected lists the other windows whose calls a sample in this one may have changed.
func (store *SeriesStore) Affected(w topology.Window) (affected []topology.Window) {
	if store.whole {
		return slices.DeleteFunc(slices.Clone(store.counted), func(other topology.Window) bool { return other == w })
	}
	for later := w + 1; later < store.Reach(w).To; later++ {
		if store.pages[later] != nil && len(store.pages[later].edges) > 0 {
			affected = append(affected, later)
		}
	}
	return append(affected, store.resumedAfter(w)...)
}

// Calls returns the calls of a window whose Reach is in the store. Only the edges with new samples are counted again.
// The table must not be changed.
func (store *SeriesStore) Calls(w topology.Window) calls.Table {
	table := calls.Table{}
	if store.pages[w] == nil {
		return table
	}
	store.noteCounted(w)
	for _, e := range store.pages[w].edges {
		store.resultOf(w, e).addTo(table, e.key)
	}
	return table
}

// The names of a window's totals.
const (
	// Baselines counts the counters that began or came back with earlier calls, which are left out.
	Baselines = "baseline_samples"
	// ShortGaps counts, for each edge, the gaps that end in the window and began within Lookback.
	ShortGaps = "short_gaps"
	// LongGaps counts those that began earlier.
	LongGaps = "long_gaps"
)

// Totals returns those of a window that are not zero.
func (store *SeriesStore) Totals(w topology.Window) map[string]uint64 {
	if store.pages[w] == nil {
		return nil
	}
	totals := map[string]uint64{}
	for _, e := range store.pages[w].edges {
		if e.key.Side == calls.Served {
			continue
		}
		result := store.resultOf(w, e)
		if result.baselines > 0 {
			totals[Baselines] += result.baselines
		}
		for from := range result.bridged {
			if from+Lookback < w {
				totals[LongGaps]++
			} else {
				totals[ShortGaps]++
			}
		}
	}
	return totals
}

func (store *SeriesStore) resultOf(w topology.Window, e *edge) *result {
	if e.result != nil {
		return e.result
	}
	c := count{SeriesStore: store, window: w, since: store.Reach(w).From, result: &result{}}
	c.addEdge(e)
	c.finish(e)
	if e.key.Side != calls.Served {
		c.remarks = remarksOn(e, w)
	}
	if !c.provisional {
		e.result = c.result
	}
	return c.result
}

func (store *SeriesStore) noteCounted(w topology.Window) {
	if store.whole && !slices.Contains(store.counted, w) {
		store.counted = append(store.counted, w)
	}
}

func keyOf(f *messages.Family) calls.Key {
	key := calls.Key{
		Caller: calls.Node(topology.Service, f.Caller), Callee: calls.Node(topology.Service, f.Callee),
		Protocol: f.Protocol, Reporter: f.Reporter, Side: calls.AtCaller,
	}
	if f.Caller == topology.InternetNode {
		key.Caller = topology.WholeInternet
	} else if _, isAddress := (calls.Mention{Name: f.Caller}).Socket(); isAddress {
		key.Caller = calls.Node(topology.Address, f.Caller)
	}
	if f.Database {
		key.Callee = calls.Node(topology.Database, f.Callee)
	}
	switch {
	case f.Caller == "" && len(f.ReachedAs) == 0:
		key.Side = calls.Served
	case f.Caller == "": // it shows only who answers for a name
		key.Side = calls.Bound
	case f.AtCallee:
		key.Side = calls.AtCallee
	case f.Undelivered:
		key.Side = calls.Undelivered
	}
	return key
}

// count sums the increases of one edge in one window.
type count struct {
	*SeriesStore
	window, since topology.Window
	*result
	all       tally
	endpoints map[string]*tally
	// provisional is set if a sample of another series, which tells of another scrape, could change the result.
	provisional bool
}

func (c *count) add(f member) {
	if f.Measure == messages.Family_LATENCY_UP_TO {
		c.addBuckets(f)
		return
	}
	for i := range f.lanes {
		l := &f.lanes[i]
		gains := c.increase(f, l)
		if f.Measure == messages.Family_LATENCY_NEAR {
			c.addBucket(f, bucket{duration(l.bound), duration(l.bound)}, gains.total(), &gains)
		} else {
			c.addCalls(f, &gains)
		}
	}
}

// addBuckets adds those of a histogram in which each includes the ones below.
func (c *count) addBuckets(f member) {
	var below uint64
	var belowBySlot bySlot
	var lower time.Duration
	for i := range f.lanes {
		l := &f.lanes[i]
		if from, to := l.within(c.window); from == to {
			continue // a bound of another time must not narrow this window's buckets
		}
		gains := c.increase(f, l)
		n := max(gains.total(), below) - below
		below += n
		gains.takeAbove(&belowBySlot)
		upper := duration(l.bound)
		if math.IsInf(l.bound, 1) {
			upper = lower
		}
		if upper > 0 { // a lone +Inf says nothing of durations
			c.addBucket(f, bucket{lower, upper}, n, &gains)
		}
		lower = upper
	}
}

// addBucket adds n durations to the window, and their gains to its slots.
func (c *count) addBucket(f member, b bucket, n uint64, gains *bySlot) {
	if n == 0 {
		return
	}
	c.stats.Latency.AddBucket(b.lower, b.upper, n)
	c.all.addBucket(b, gains)
	if f.Served && f.Endpoint != "" {
		c.endpoint(f.Endpoint).addBucket(b, gains)
	}
}

// addCalls adds the increase of a counter.
func (c *count) addCalls(f member, gains *bySlot) {
	if gains.total() == 0 {
		return
	}
	c.all.addCalls(f.Family, gains)
	if f.Endpoint != "" && f.Measure != messages.Family_CONNECTIONS {
		c.endpoint(f.Endpoint).addCalls(f.Family, gains)
	}
}

func (c *count) endpoint(name string) *tally {
	if c.endpoints == nil {
		c.endpoints = map[string]*tally{}
	}
	if c.endpoints[name] == nil {
		c.endpoints[name] = &tally{}
	}
	return c.endpoints[name]
}

// finish makes the result from the tallies, so that its counters are the sums of its slots.
func (c *count) finish(e *edge) {
	if c.window != 0 { // window 0 holds what has no time
		c.stats.Active.Range = topology.Range{From: c.window, To: c.window + 1}
	}
	c.stats.AddPulse(c.all.pulse(c.window))
	if slices.ContainsFunc(e.members, func(f member) bool { return f.Served }) {
		c.served = &calls.Stats{}
		c.served.Merge(&c.stats)
	}
	for name, tally := range c.endpoints {
		pulse := tally.pulse(c.window)
		if c.served != nil {
			c.served.AddEndpointPulse(name, pulse)
			pulse = pulse.Counts()
		}
		if len(pulse) > 0 {
			c.stats.AddEndpointPulse(name, pulse)
		}
	}
}

// countsCalls reports whether a family adds to the requests or the connections.
func countsCalls(f member) bool {
	return f.Measure == messages.Family_REQUESTS || f.Measure == messages.Family_CONNECTIONS
}

func isLatency(f member) bool {
	return f.Measure == messages.Family_LATENCY_UP_TO || f.Measure == messages.Family_LATENCY_NEAR
}

func (c *count) doubt(f member, n uint64) {
	if countsCalls(f) {
		c.uncertain = saturate.Add(c.uncertain, n)
	}
}

func (c *count) noteBaseline(f member, first point) {
	if !countsCalls(f) || first.value == 0 {
		return
	}
	c.baselines++
	// A summary does not say whether a copy has counted the calls since.
	if before, _ := c.expiredAround(f); before.at != 0 && ipc.WindowOf(before.at)+LongestGap >= c.window {
		c.doubt(f, rise(before.value, first.value))
	}
}

func duration(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), 1e6) * float64(time.Second))
}

// increase gives each step between two samples to the slot of the later one.
func (c *count) increase(f member, l *lane) (gains bySlot) {
	from, to := l.within(c.window)
	if from == to {
		return gains
	}
	if past := c.pastOf(f); past.matters() {
		return c.increaseAfterExpiry(f, l, past)
	}
	first := l.points[from]
	var last uint64
	if from > 0 && ipc.WindowOf(l.points[from-1].at) >= c.since {
		last = l.points[from-1].value
		if !f.Delta {
			c.noteGap(f, ipc.WindowOf(l.points[from-1].at), first.at, rise(last, first.value))
		}
	} else if bridge := c.bridgeOf(f, first); bridge != nil {
		last = first.value
		gains.add(first.at, c.cross(f, bridge, first.at, rise(bridge.last[l.bound].value, last)))
	} else if !f.Delta && !c.fromZero(f, first.at) {
		last = first.value
		c.noteBaseline(f, first)
	}
	for _, p := range l.points[from:to] {
		if f.Delta || p.value < last { // a decrease is a reset
			last = 0
		}
		gains.add(p.at, p.value-last)
		last = p.value
	}
	return gains
}

// fromZero judges a sample that has no predecessor: unless its series is known to be new, it is a baseline.
func (c *count) fromZero(f member, at int64) bool {
	own := c.targets[f.own]
	if c.startedBefore(f, at) || own.scrapedBefore(c.since, at) || c.targets[f.Target].scrapedBefore(c.since, at) {
		return true
	}
	c.provisional = true
	return c.whole && !own.repeated
}

// startedBefore reports whether the counter is known to have been zero shortly before a time.
func (c *count) startedBefore(f member, at int64) bool {
	return f.Start > 0 && f.Start < at && ipc.WindowOf(f.Start) >= c.since
}
