package diagnosis

import (
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// explain gives each finding its reasons. One that has none is the end of a trail, and points at a cause.
func (c *chart) explain() {
	c.findMissing()
	for _, f := range c.findings {
		switch f.aspect {
		case failures:
			f.reasons = c.whyFailing(f)
		case total:
			f.reasons = c.whySlow(f)
		case own:
			f.reasons = slices.Concat(c.queuedBehind(f), c.beneath(f, ceasing))
		case steps:
			f.reasons = c.troubleOf(c.callee(f), f)
		case traffic:
			f.reasons = c.whyFewer(f)
		case gap, ceasing:
		}
		f.reasons = c.withoutChance(f.reasons)
	}
}

// withoutChance drops failures that prove nothing by themselves, where other calls failed at least twice as often. Among many
// edges, one always has a stray failure just then.
func (c *chart) withoutChance(reasons []*finding) []*finding {
	var most [calls.Layers]float64
	for _, f := range reasons {
		if f.aspect == failures {
			most[f.Layer] = max(most[f.Layer], f.during.errors)
		}
	}
	return slices.DeleteFunc(reasons, func(f *finding) bool {
		return f.aspect == failures && f.surprise < c.convincing && 2*f.during.errors <= most[f.Layer]
	})
}

// lag is by how many slots two layers or two ends may disagree on when something happened.
const lag = 3

// accompanies reports whether a finding held until another ended, so that it can be the reason for that one's end too.
func (f *finding) accompanies(other *finding) bool {
	return f.when.From-f.unseen <= other.when.To+lag && (f.ongoing || f.when.To+lag >= other.when.To)
}

func accompanying(f *finding, rows []*observed, aspects ...aspect) []*finding {
	return slices.DeleteFunc(findingsIn(rows, aspects...), func(other *finding) bool { return other == f || !other.accompanies(f) })
}

// beneath returns the findings of the calls that a finding's callee makes and waits for.
func (c *chart) beneath(f *finding, aspects ...aspect) []*finding {
	return slices.DeleteFunc(accompanying(f, c.callee(f).out, aspects...), func(other *finding) bool { return !other.holdsUpCaller() })
}

// troubleOf returns the failures of a node and of its calls, and the waits that are long enough to end its requests.
func (c *chart) troubleOf(n *node, f *finding) []*finding {
	slow := slices.DeleteFunc(accompanying(f, n.out, total), func(other *finding) bool { return !other.hurts() })
	return slices.Concat(accompanying(f, n.served, failures), accompanying(f, n.out, failures), slow)
}

func (c *chart) whyFailing(f *finding) []*finding {
	callee := c.callee(f)
	if f.Layer == calls.Network {
		return nil
	}
	if f.isEdge() {
		// If the callee tells of the failures itself, its own account says more.
		admitted := accompanying(f, callee.served, failures)
		refused := f.during.refused >= f.during.errors/2
		if len(admitted) > 0 && !refused {
			return admitted
		}
		if len(admitted) == 0 && refused {
			return nil
		}
	}
	if failed := c.failedBeneath(f); len(failed) > 0 {
		return failed
	}
	if f.during.timedOut >= f.during.errors/2 {
		return accompanying(f, callee.served, total)
	}
	if spans := c.sameInSpans(f); len(spans) > 0 {
		return spans
	}
	return slices.Concat(c.queuedBehind(f), c.beneath(f, ceasing))
}

// failedBeneath returns the failing calls of a node, if they account for its failures.
func (c *chart) failedBeneath(f *finding) []*finding {
	failed := slices.Concat(c.beneath(f, failures), c.drownedBeneath(f))
	if f.Layer == calls.Trace && !f.isEdge() {
		// A circuit breaker fails most requests without a call.
		fewer := slices.ContainsFunc(failed, func(call *finding) bool { return call.settled.rate() < call.normal.rate()/2 })
		if f.during.inherited >= f.during.errors/2 || f.during.inherited > 0 && fewer {
			return failed
		}
		return nil
	}
	if len(c.sameInSpans(f)) > 0 {
		return nil
	}
	var excess float64
	for _, call := range failed {
		if call.Layer != f.Layer { // their counts cannot be compared
			return failed
		}
		excess += call.excess()
	}
	// What began first cannot follow from the rest.
	began := slices.ContainsFunc(failed, func(call *finding) bool { return call.beganBy(f, lag) })
	if excess < f.excess()/2 || !began && f.Endpoint != "" {
		return nil
	}
	return failed
}

// drownedBeneath returns the failing endpoints of a node's callees, where their calls are too few to show in the whole edge.
func (c *chart) drownedBeneath(f *finding) (failed []*finding) {
	for _, row := range c.callee(f).out {
		shown := len(accompanying(f, []*observed{row}, failures)) > 0
		if row.Layer != f.Layer || !row.holdsUpCaller() || shown || row.sumIn(f.when).errors < f.during.errors/2 {
			continue
		}
		for _, endpoint := range accompanying(f, c.nodes[row.Callee.Name()].served, failures) {
			if endpoint.Layer == f.Layer && endpoint.Endpoint != "" {
				failed = append(failed, endpoint)
			}
		}
	}
	return failed
}

// sameInSpans returns what spans show of a finding from metrics. They know what each request waited for.
func (c *chart) sameInSpans(f *finding) []*finding {
	if f.Layer == calls.Trace {
		return nil
	}
	callee := c.callee(f)
	return slices.DeleteFunc(accompanying(f, slices.Concat(callee.served, callee.in), f.aspect), func(other *finding) bool {
		tooSlight := f.aspect == total && other.added() < f.added()/4
		return other.Layer != calls.Trace || other.Caller != f.Caller || tooSlight
	})
}

// whySlow returns the parts of a call's time that account for a quarter or more of what it has gained.
func (c *chart) whySlow(f *finding) (parts []*finding) {
	callee := c.callee(f)
	if spans := c.sameInSpans(f); len(spans) > 0 {
		return spans
	}
	for _, part := range slices.Concat(c.beneath(f, total), accompanying(f, callee.served, own), accompanying(f, callee.in, gap)) {
		if part.aspect == gap && part.Caller != f.Caller || part.Endpoint != "" && f.Endpoint != "" && part.Endpoint != f.Endpoint {
			continue
		}
		if part.addedTo(f) >= f.added()/4 {
			parts = append(parts, part)
		}
	}
	if len(parts) > 0 {
		return parts
	}
	// A service that fails slowly, as by trying again, is slow for the same reason.
	return slices.Concat(c.queuedBehind(f), c.beneath(f, failures))
}

// addedTo is how much a part may have added to each call of the whole, which can hold several.
func (f *finding) addedTo(whole *finding) time.Duration {
	if f.Layer != whole.Layer || f.aspect != total {
		return f.added()
	}
	return time.Duration(float64(f.added()) * max(ratio(f.during.rate(), whole.during.rate()), 1))
}

// queuedBehind returns the calls of a node for which its requests may wait, or fail, with no span to show for it. Slow
// calls may hold all its connections or threads. And a client may queue its calls until their callee is back.
func (c *chart) queuedBehind(f *finding) []*finding {
	return slices.DeleteFunc(c.beneath(f, total, failures), func(call *finding) bool {
		if call.aspect == failures {
			waits := f.aspect != failures || f.settled.mean(total) > 2*f.normal.mean(total)+time.Second
			return !waits || !call.unanswered() || !call.beganBy(f, 1)
		}
		underWay := call.during.rate() * call.during.mean(total).Seconds() / calls.SlotSeconds
		return underWay < 1 || !call.hurts() || !call.beganBy(f, 1)
	})
}

// whyFewer follows a loss of traffic up to where it began.
func (c *chart) whyFewer(f *finding) []*finding {
	if !f.isEdge() {
		callee := c.callee(f)
		return slices.Concat(accompanying(f, callee.in, traffic, failures), c.troubleOf(callee, f))
	}
	caller := c.caller(f)
	return slices.Concat(accompanying(f, caller.served, traffic), accompanying(f, caller.in, traffic),
		c.troubleOf(caller, f), accompanying(f, c.callee(f).in, failures))
}

// backlogGrows reports whether a queue's messages still come, and no consumer takes them any more.
func (c *chart) backlogGrows(f *finding) bool {
	if !f.isEdge() || f.Caller.Kind() != topology.Queue || f.bad < nearlyAll {
		return false
	}
	queue := c.caller(f)
	goesOn := func(row *observed) bool {
		return row.last >= f.when.From+lag && len(findingsIn([]*observed{row}, traffic)) == 0
	}
	tookOver := func(row *observed) bool { return goesOn(row) && row.first+2*forgotten >= f.when.From }
	return slices.ContainsFunc(queue.in, goesOn) && !slices.ContainsFunc(queue.out, tookOver)
}
