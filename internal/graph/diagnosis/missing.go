package diagnosis

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// findMissing adds a finding for each call that is missing from a service's bad requests because its callee is gone.
// Some clients tell nothing of a call that found no connection, so that is all that shows of a dead database.
func (c *chart) findMissing() {
	deserted := map[string][]*finding{}
	for _, f := range c.findings {
		switch {
		case f.isEdge() || f.Endpoint != "":
		case f.aspect == failures && f.Layer == calls.IPC:
			for _, call := range c.missingFrom(f) {
				deserted[call.Callee.Name()] = append(deserted[call.Callee.Name()], call)
			}
		case f.aspect == own:
			c.findHanging(f)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(deserted)) {
		// One caller proves nothing, since a service that fails by itself stops calling too.
		list := deserted[id]
		ofAnother := func(call *finding) bool { return call.Caller != list[0].Caller }
		if slices.ContainsFunc(list, ofAnother) && !slices.ContainsFunc(list, c.stillAnswers) {
			c.add(list...)
		}
	}
}

// findHanging looks for the call that a service's requests wait for in vain. Its span is never sent, so the wait seems to be
// the service's own time. If several calls are missing, any of them may be the one, or none.
func (c *chart) findHanging(f *finding) {
	const leastWait = 2 * time.Second
	if f.wait < leastWait || len(accompanying(f, c.callee(f).served, total)) == 0 {
		return
	}
	if missing := c.missingFrom(f); len(missing) == 1 && !c.stillAnswers(missing[0]) {
		c.add(missing...)
	}
}

func (c *chart) add(edges ...*finding) {
	for _, f := range edges {
		rows := c.callee(f).in
		row := rows[slices.IndexFunc(rows, func(row *observed) bool { return row.Row == f.Row })]
		row.findings = append(row.findings, f)
		c.findings = append(c.findings, f)
	}
}

// missingFrom returns the usual calls of a service that most of its latest bad requests lack.
func (c *chart) missingFrom(f *finding) (missing []*finding) {
	const most = 0.5
	recent := f.when.Last(lag * slotTime)
	// A callee that is gone still answered as the first slot began. A call that is only late starts in a later one.
	latest := calls.Slots{From: max(f.latest.From, f.when.From+1), To: max(f.latest.To, f.when.From+2)}
	latest.To += calls.Slot((f.wait + slotTime - 1) / slotTime)
	for _, row := range c.callee(f).out {
		if row.Layer != f.Layer || !row.holdsUpCaller() {
			continue
		}
		// An earlier fault may have kept the calls from being made too, so only the time just before counts.
		before := calls.Slots{From: row.first, To: f.when.From}.Last(time.Duration(lag*row.cadence) * slotTime)
		normal := row.sumIn(before)
		normal.slots = float64(before.Len())
		expected := normal.requests * ratio(f.sumIn(recent).requests, f.sumIn(before).requests)
		lacking := expected - row.sumIn(recent).requests
		if lacking < max(most*f.bad*expected, 2*math.Sqrt(expected), noticeable) {
			continue
		}
		missing = append(missing, &finding{
			Row: row.Row, aspect: ceasing, when: f.when, latest: latest, ongoing: f.ongoing, unseen: f.unseen,
			normal: normal, during: tally{slots: float64(f.when.Len())}, bad: 1, surprise: lacking,
		})
	}
	return missing
}
