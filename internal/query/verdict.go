package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Check is what a comparison is judged by.
type Check struct {
	// Service, if set, keeps only the edges with that node at an end, or among their intermediaries.
	Service string
	Rules   []Rule
	// MinRequests is the fewest on which an edge is judged by a threshold.
	MinRequests uint64
}

// side is one of the two ranges of a comparison.
type side struct {
	edges []servicemap.Edge
	// missing says why an edge may be absent from it though it was there.
	missing []string
	// unseen gives the silent agent of each node that has one. Only those nodes' edges are in doubt.
	unseen map[string]string
}

func (s *side) whole(edge Key) bool {
	return len(s.missing) == 0 && s.unseen[edge.First] == "" && s.unseen[edge.Second] == ""
}

// unseenNodes gives the feed that is silent for each node that has one.
func (q *inquiry) unseenNodes() map[string]string {
	unseen := map[string]string{}
	for _, gap := range q.silentAgents() {
		for _, id := range gap.Nodes {
			unseen[id] = gap.Feed
		}
	}
	return unseen
}

// missingBeside lists what the range lacks, by itself and beside the other.
func (q *inquiry) missingBeside(other *inquiry, name string) (missing []string) {
	switch status := q.status(""); {
	case len(q.coverage.heard.Within(q.Span)) == 0:
		return []string{"the " + name + " range has no data"}
	case slices.ContainsFunc(status.Gaps, func(gap servicemap.Gap) bool { return len(gap.Nodes) == 0 }):
		missing = append(missing, "the "+name+" range has gaps")
	case status.Partial != nil:
		missing = append(missing, "the answer for the "+name+" range is partial")
	}
	heard := q.feedsHeard()
	for _, feed := range slices.Sorted(maps.Keys(other.feedsHeard())) {
		if !heard[feed] {
			missing = append(missing, feed+" is silent in the "+name+" range")
		}
	}
	return missing
}

// feedsHeard holds the layers and the steady feeds that reported in the range.
func (q *inquiry) feedsHeard() map[string]bool {
	heard := map[string]bool{}
	for feed, windows := range q.coverage.steady {
		heard[feed] = len(windows.Within(q.Span)) > 0
	}
	heard[layerFeed+calls.Network.String()] = q.layers[calls.Network].live && len(q.layers[calls.Network].heard.Within(q.Span)) > 0
	for _, l := range calls.CallLayers() {
		if q.lags(l) {
			heard[layerFeed+l.String()] = false
		}
	}
	maps.DeleteFunc(heard, func(_ string, reported bool) bool { return !reported })
	return heard
}

// narrow keeps only the service's edges and their ends. It fails if neither range knows the service.
func (c Check) narrow(after, before *edgeList) error {
	if c.Service == "" {
		return nil
	}
	for _, list := range []*edgeList{after, before} {
		list.edges = slices.DeleteFunc(list.edges, func(edge servicemap.Edge) bool {
			return edge.Source != c.Service && edge.Target != c.Service && !slices.Contains(edge.Via, c.Service)
		})
		ends := endsOf(list.edges)
		maps.DeleteFunc(list.kinds, func(id string, _ topology.Kind) bool { return !ends[id] })
	}
	if len(after.edges)+len(before.edges) > 0 {
		return nil
	}
	_, err := after.q.locate(c.Service)
	return err
}

// trial collects the findings of a Check.
type trial struct {
	Check
	servicemap.Verdict
	before, after side
}

// verdict lets a proven failure outrank missing data, and missing data a pass.
func (c Check) verdict(before, after side, differences []difference, found *servicemap.Diagnosis) *servicemap.Verdict {
	if len(c.Rules) == 0 {
		return nil
	}
	t := &trial{Check: c, before: before, after: after, Verdict: servicemap.Verdict{Failures: []servicemap.Finding{}, Doubts: []servicemap.Finding{}}}
	for _, reason := range slices.Concat(before.missing, after.missing) {
		t.Doubts = append(t.Doubts, servicemap.Finding{Detail: reason})
	}
	t.doubtSilentAgents()
	if len(after.edges) == 0 {
		t.Doubts = append(t.Doubts, servicemap.Finding{Detail: "the later range has no edge to judge"})
	}
	for _, rule := range c.Rules {
		switch {
		case rule.hasThreshold():
			t.applyThreshold(rule)
		case rule.measure == unhealthy:
			t.applyDiagnosis(rule, found)
		default:
			t.applyToDifferences(rule, differences)
		}
	}
	switch {
	case len(t.Failures) > 0:
		t.Outcome = servicemap.Failed
	case len(t.Doubts) > 0:
		t.Outcome = servicemap.Inconclusive
	default:
		t.Outcome = servicemap.Passed
	}
	return &t.Verdict
}

func (t *trial) doubtSilentAgents() {
	silent := map[string]bool{}
	for _, unseen := range []map[string]string{t.before.unseen, t.after.unseen} {
		for id, feed := range unseen {
			if t.Service == "" || t.Service == id {
				silent[feed] = true
			}
		}
	}
	for _, feed := range slices.Sorted(maps.Keys(silent)) {
		t.Doubts = append(t.Doubts, servicemap.Finding{Detail: feed + " is silent for some of the time"})
	}
}

func (t *trial) find(proven bool, rule Rule, edge Key, detail string) {
	finding := servicemap.Finding{Rule: rule.text, Source: edge.First, Target: edge.Second, Detail: detail}
	if proven {
		t.Failures = append(t.Failures, finding)
	} else {
		t.Doubts = append(t.Doubts, finding)
	}
}

// diagnose returns nil unless a rule needs it.
func (c Check) diagnose(later, earlier *inquiry) (found *servicemap.Diagnosis, err error) {
	if slices.ContainsFunc(c.Rules, func(rule Rule) bool { return rule.measure == unhealthy }) {
		found, err = later.diagnoseRange(c.Service, earlier)
	}
	return found, err
}

func (t *trial) applyDiagnosis(rule Rule, found *servicemap.Diagnosis) {
	if found.State == servicemap.Unknown {
		t.find(false, rule, Key{}, found.Summary)
	}
	for _, cause := range found.Causes {
		t.find(true, rule, Key{Second: cause.ID}, cause.ID+": "+cause.Summary)
	}
}

func (t *trial) applyToDifferences(rule Rule, differences []difference) {
	resolvers := map[string]bool{}
	for i := range t.before.edges {
		if edge := &t.before.edges[i]; onlyLookups(edge) {
			resolvers[edge.Target] = true
		}
	}
	for _, d := range differences {
		// Programs look a name up when they connect, which may be once in a day. Only a new resolver is news.
		if (d.before == nil || d.after == nil) && onlyLookups(cmp.Or(d.before, d.after)) && resolvers[d.key().Second] {
			continue
		}
		wholeBefore := t.before.whole(d.key())
		wholeAfter := t.after.whole(d.key())
		switch {
		case rule.measure == added && d.before == nil:
			t.find(wholeBefore && !d.after.Inferred, rule, d.key(), describeEdge(d.after, "is new"))
		case rule.measure == removed && d.after == nil:
			t.find(wholeAfter && !d.before.Inferred, rule, d.key(), describeEdge(d.before, "is gone"))
		case rule.measure == changed && len(d.changes) > 0:
			proven := wholeBefore && wholeAfter && (!d.before.Inferred || !d.after.Inferred)
			t.find(proven, rule, d.key(), describeEdge(d.after, "differs in "+strings.Join(d.changes, ", ")))
		}
	}
}

func onlyLookups(edge *servicemap.Edge) bool {
	return len(edge.Ports) == 1 && edge.Ports[0] == topology.DNSPort && requestsOf(edge) == 0
}

func describeEdge(edge *servicemap.Edge, fate string) string {
	if edge.Inferred {
		return "the inferred edge " + fate
	}
	return "the edge " + fate
}

func (t *trial) applyThreshold(rule Rule) {
	earlier := make(map[Key]*servicemap.Edge, len(t.before.edges))
	for i := range t.before.edges {
		earlier[nameKey(&t.before.edges[i])] = &t.before.edges[i]
	}
	anyJudged := false
	for i := range t.after.edges {
		edge := &t.after.edges[i]
		before := earlier[nameKey(edge)]
		breach, judged := rule.judge(before, edge, t.MinRequests)
		anyJudged = anyJudged || judged
		if breach != "" {
			t.find(true, rule, nameKey(edge), breach)
		} else if _, judgedBefore := rule.judge(before, before, t.MinRequests); judgedBefore && requestsOf(edge) == 0 {
			t.find(false, rule, nameKey(edge), "the edge has traffic, but its requests are no longer reported")
		}
	}
	if !anyJudged {
		t.find(false, rule, Key{}, "no edge has enough requests with this measure, in metrics or traces")
	}
}
