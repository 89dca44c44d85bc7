package diagnosis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// suspect is a node at which trails of findings end.
type suspect struct {
	*node
	// ends holds those findings, the most telling first, and trails the others that lead to them.
	ends, trails []*finding
	// guilty is set if a grave finding leads to it.
	guilty  bool
	ongoing bool
	sign    string
	score   float64
}

// suspects follows each finding to the end of its trails. The gravest comes first.
func (c *chart) suspects() []*suspect {
	c.explain()
	above := map[*finding][]*finding{}
	for _, f := range c.findings {
		for _, reason := range f.reasons {
			above[reason] = append(above[reason], f)
		}
	}
	c.breakRings(above)
	byNode := map[*node][]*finding{}
	for _, f := range c.findings {
		isSign := func(f *finding) bool { return !f.onlyAdded }
		if len(f.reasons) == 0 && (isSign(f) || slices.ContainsFunc(leadingTo([]*finding{f}, above), isSign)) {
			blamed := c.blame(f)
			byNode[blamed] = append(byNode[blamed], f)
		}
	}
	var all []*suspect
	for n, ends := range byNode {
		all = append(all, c.accuse(n, ends, above))
	}
	c.acquitTheStrained(all)
	slices.SortFunc(all, func(a, b *suspect) int {
		return cmp.Or(cmp.Compare(b.standing(), a.standing()), cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id))
	})
	return all
}

// acquitTheStrained clears a node that became slow when its requests began to fail for another's fault. Failing costs
// work too: retries, new connections and logs.
func (c *chart) acquitTheStrained(all []*suspect) {
	failing := map[string][]*finding{}
	for _, s := range all {
		if !s.guilty || s.sign == servicemap.SignSlow {
			continue
		}
		for id, f := range c.victims(s) {
			if f.aspect == failures {
				failing[id] = append(failing[id], f)
			}
		}
	}
	for _, s := range all {
		if s.sign == servicemap.SignSlow && slices.ContainsFunc(failing[s.id], func(f *finding) bool { return f.beganBy(s.ends[0], 1) }) {
			s.guilty = false
		}
	}
}

// leadingTo returns the findings whose trails reach some others, the nearest first.
func leadingTo(ends []*finding, above map[*finding][]*finding) []*finding {
	reached := slices.Clone(ends)
	seen := map[*finding]bool{}
	for _, f := range ends {
		seen[f] = true
	}
	for i := 0; i < len(reached); i++ {
		for _, f := range above[reached[i]] {
			if !seen[f] {
				seen[f] = true
				reached = append(reached, f)
			}
		}
	}
	return reached[len(ends):]
}

// breakRings ends each trail that only goes round, as between services that call each other, at its earliest finding.
func (c *chart) breakRings(above map[*finding][]*finding) {
	ends := slices.DeleteFunc(slices.Clone(c.findings), func(f *finding) bool { return len(f.reasons) > 0 })
	open := map[*finding]bool{}
	for _, f := range c.findings {
		open[f] = len(f.reasons) > 0
	}
	for _, f := range leadingTo(ends, above) {
		open[f] = false
	}
	for _, f := range c.findings {
		if !open[f] {
			continue
		}
		end := earliestInRing(f)
		end.reasons = nil
		open[end] = false
		for _, led := range leadingTo([]*finding{end}, above) {
			open[led] = false
		}
	}
}

func earliestInRing(f *finding) *finding {
	var trail []*finding
	for !slices.Contains(trail, f) {
		trail = append(trail, f)
		f = f.reasons[0]
	}
	return slices.MinFunc(trail[slices.Index(trail, f):], func(a, b *finding) int {
		return cmp.Or(cmp.Compare(a.when.From, b.when.From), cmp.Compare(b.bad, a.bad))
	})
}

func (c *chart) accuse(n *node, ends []*finding, above map[*finding][]*finding) *suspect {
	s := &suspect{node: n}
	stands := func(f *finding) bool { return f.ongoing || !c.Live }
	proof := slices.DeleteFunc(slices.Clone(ends), func(end *finding) bool {
		incident := func(f *finding) bool { return stands(f) && c.grave(f) }
		return !stands(end) || c.premature(end) || !incident(end) && !slices.ContainsFunc(leadingTo([]*finding{end}, above), incident)
	})
	s.guilty = len(proof) > 0
	switch ongoing := slices.DeleteFunc(slices.Clone(ends), func(f *finding) bool { return !stands(f) }); {
	case s.guilty:
		s.ends = proof
	case len(ongoing) > 0:
		s.ends = ongoing
	default:
		s.ends = ends
	}
	slices.SortStableFunc(s.ends, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(rankOf(c.signOf(b)), rankOf(c.signOf(a))), cmp.Compare(b.telling(), a.telling()))
	})
	s.trails = slices.DeleteFunc(leadingTo(s.ends, above), func(f *finding) bool { return s.guilty && !stands(f) })
	s.sign = c.signOf(s.ends[0])
	s.ongoing = slices.ContainsFunc(s.ends, func(f *finding) bool { return f.ongoing })
	s.score = c.scoreOf(s)
	return s
}

// telling prefers the finding that is nearest to the fault.
func (f *finding) telling() float64 {
	if f.aspect == failures {
		return f.settled.errorRate() + float64(f.Layer)/10 + float64(topology.Bit(f.Endpoint != ""))/100
	}
	return f.weight()
}

func (c *chart) signOf(f *finding) string {
	switch {
	case f.aspect == ceasing, f.aspect == failures && f.isEdge() && c.blame(f) == c.callee(f) && c.dead(f):
		return servicemap.SignDown
	case f.aspect == failures:
		return servicemap.SignErrors
	case f.aspect.timed():
		return servicemap.SignSlow
	}
	return servicemap.SignTraffic
}

// dead reports whether a callee answers nobody. A proxy may answer for it, but then its own telemetry has stopped.
func (c *chart) dead(f *finding) bool {
	callee := c.callee(f)
	reports := func(row *observed) bool { return row.sumIn(f.latest).requests > 0 }
	silent := len(callee.served) > 0 && !slices.ContainsFunc(callee.served, reports)
	return !c.stillAnswers(f) && (f.unanswered() || silent && f.settled.errorRate() >= nearlyAll)
}

func rankOf(sign string) int {
	return slices.Index([]string{servicemap.SignTraffic, servicemap.SignSlow, servicemap.SignErrors, servicemap.SignDown}, sign)
}

// standing puts causes first, and among them failures before slowness.
func (s *suspect) standing() int {
	if s.guilty {
		return 1 + rankOf(s.sign)
	}
	return 0
}

// weight is how far a finding is from normal. Surprise counts only up to where there is no more doubt, since beyond
// that it says how many calls there are and not how bad they are.
func (f *finding) weight() float64 {
	const beyondDoubt = 25
	size := f.size
	if !f.aspect.timed() {
		size = math.Log2((f.bad + 0.01) / (f.normallyBad + 0.01))
	}
	return size * min(f.surprise/beyondDoubt, 1)
}

// scoreOf adds the weights of the findings that are about different things. What is over comes after all that is not.
func (c *chart) scoreOf(s *suspect) (score float64) {
	type subject struct {
		caller, callee topology.Endpoint
		aspect         aspect
	}
	weights := map[subject]float64{}
	for _, f := range s.ends {
		about := subject{f.Caller, f.Callee, f.aspect}
		weights[about] = max(weights[about], f.weight())
	}
	for _, weight := range slices.Sorted(maps.Values(weights)) {
		score += weight
	}
	if c.Live && !s.ongoing {
		return -1 / (1 + score)
	}
	return score
}
