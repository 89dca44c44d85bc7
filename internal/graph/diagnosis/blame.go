package diagnosis

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// blame returns the node that a finding with no reasons points at. That is its callee, unless the trouble is on most
// sides of the caller.
func (c *chart) blame(f *finding) *node {
	switch {
	case !f.isEdge() || f.Caller == topology.WholeInternet:
	case f.aspect == traffic && f.Caller.Kind() != topology.Queue,
		f.aspect == total && f.onlyAdded, // its callee may always have taken so long
		f.aspect == failures && c.cutOff(f),
		f.aspect.timed() && c.callerIsSlow(f):
		return c.caller(f)
	}
	return c.callee(f)
}

// cutOff reports whether a caller cannot reach several nodes that still answer others.
func (c *chart) cutOff(f *finding) bool {
	unreached := map[string]bool{}
	for _, call := range findingsIn(c.caller(f).out, failures) {
		if call.accompanies(f) && call.unanswered() && c.stillAnswers(call) {
			unreached[call.Callee.Name()] = true
		}
	}
	return len(unreached) >= 2 && unreached[f.Callee.Name()]
}

// unanswered reports whether nearly all the calls fail, and mostly with no answer.
func (f *finding) unanswered() bool {
	return f.settled.errorRate() >= nearlyAll && f.settled.refused+f.settled.timedOut >= f.settled.errors/2
}

// stillAnswers reports whether a finding's layer saw its callee answer anybody in its latest slots.
func (c *chart) stillAnswers(f *finding) bool {
	n := c.callee(f)
	answered := func(row *observed) bool { return row.Layer == f.Layer && row.answeredIn(f.latest) }
	return slices.ContainsFunc(n.in, answered) || slices.ContainsFunc(n.served, answered)
}

// sides is how many of a node's edges have calls, and how many of them are slower for no reason further down.
type sides struct {
	all, slow, slowIn int
	// slowItself is set if its own time has grown by a fair part of the same.
	slowItself bool
}

func (s sides) weight() float64 {
	return ratio(float64(s.slow), float64(s.all)) + float64(topology.Bit(s.slowItself))
}

// callerIsSlow weighs the two ends of an edge whose time has grown between them. A node that is short of CPU, or whose
// network is slow, lengthens all its edges, in and out.
func (c *chart) callerIsSlow(f *finding) bool {
	caller := c.sidesOf(c.caller(f), f)
	callee := c.sidesOf(c.callee(f), f)
	if f.aspect == total && caller.slowIn == 0 && caller.slow < 3 {
		return false // a callee that has no spans can be slow by itself
	}
	if caller.weight() != callee.weight() && (caller.slowItself || callee.slowItself) {
		return caller.weight() > callee.weight()
	}
	return 2*caller.slow > caller.all && caller.slow > callee.slow
}

func (c *chart) sidesOf(n *node, like *finding) (s sides) {
	alike := func(f *finding) bool {
		return f.aspect.timed() && !f.onlyAdded && len(f.reasons) == 0 && f.accompanies(like) && f.added() >= like.added()/10
	}
	count := func(rows []*observed) (slow int) {
		for _, row := range rows {
			if row.Layer == like.Layer && row.Layer != calls.Network && row.examined.timed[total] > 0 && row.Caller != topology.WholeInternet {
				s.all++
				slow += int(topology.Bit(slices.ContainsFunc(row.findings, alike)))
			}
		}
		return slow
	}
	s.slowIn = count(n.in)
	s.slow = s.slowIn + count(n.out)
	s.slowItself = slices.ContainsFunc(findingsIn(n.served, own), alike)
	return s
}

// premature reports whether a trail ends at an edge only because its callee has not yet told of that time.
func (c *chart) premature(f *finding) bool {
	if !c.Live || !f.isEdge() || f.aspect == gap || f.aspect == traffic || f.during.refused > 0 {
		return false
	}
	waiting := false
	for _, row := range c.callee(f).served {
		if row.Endpoint != "" {
			continue
		}
		if row.last > f.when.From || row.last == f.when.From && row.Layer == calls.IPC && row.cadence > 1 {
			return false
		}
		waiting = waiting || c.Examined.To <= f.when.From+calls.Slot(1+min(row.cadence, forgotten))
	}
	return waiting
}
