package diagnosis

import (
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// findDeserted adds a finding for each call to a node that all its callers have stopped calling as they began to fail.
// Some clients count no call that found no connection, so in metrics that is all that shows of a dead database. One
// caller proves nothing, since a service that fails by itself stops calling too.
func (c *chart) findDeserted() {
	ceased := map[string][]*finding{}
	for _, f := range c.findings {
		if f.aspect != failures || f.Layer != calls.IPC || f.isEdge() || f.Endpoint != "" || f.bad < 0.5 {
			continue
		}
		for _, row := range c.callee(f).out {
			if call := c.ceasedWith(f, row); call != nil {
				ceased[row.Callee.Name()] = append(ceased[row.Callee.Name()], call)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ceased)) {
		list := ceased[id]
		ofAnother := func(call *finding) bool { return call.Caller != list[0].Caller }
		if !slices.ContainsFunc(list, ofAnother) || slices.ContainsFunc(list, c.stillAnswers) {
			continue
		}
		for _, row := range c.nodes[id].in {
			if i := slices.IndexFunc(list, func(call *finding) bool { return call.Row == row.Row }); i >= 0 {
				row.findings = append(row.findings, list[i])
				c.findings = append(c.findings, list[i])
			}
		}
	}
}

// ceasedWith returns nil unless calls that were steady are missing from the latest slots of their caller's failures.
func (c *chart) ceasedWith(f *finding, row *observed) *finding {
	normal := row.sumIn(calls.Slots{From: c.Normal.From, To: f.when.From})
	normal.slots = float64(max(f.when.From, row.first) - row.first)
	expected := normal.rate() * float64(f.latest.Len()*row.cadence)
	if row.Layer != f.Layer || expected < noticeable || row.sumIn(f.latest).requests > 0 {
		return nil
	}
	return &finding{
		Row: row.Row, aspect: ceasing, when: f.when, latest: f.latest, ongoing: f.ongoing, unseen: f.unseen,
		normal: normal, during: tally{slots: float64(f.when.Len())}, bad: 1, surprise: expected,
	}
}
