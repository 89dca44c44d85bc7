package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	mostSuspects = 20
	mostEvidence = 8
)

// Report is a diagnosis without what only the rest of the map knows, such as owners.
type Report struct {
	State, Summary   string
	Symptoms         []servicemap.Symptom
	Causes, Suspects []Cause
}

// Cause also says where to look for more.
type Cause struct {
	servicemap.Cause
	// When holds the slots of its trouble.
	When calls.Slots
	Kind topology.Kind
	// Neighbours holds the nodes at the other ends of its troubled edges.
	Neighbours []string
	// Witness is the node whose spans show the trouble: those that failed, or else the slowest.
	Witness string
	Failed  bool
	// NewEdges holds those of its own that began within the time that was read.
	NewEdges []NewEdge
}

// NewEdge is an edge, and its first slot.
type NewEdge struct {
	Caller, Callee string
	First          calls.Slot
}

// Diagnose is a function of its input alone.
func Diagnose(frame Frame, rows []Row, each Each) *Report {
	c := newChart(&frame, rows, each)
	report := &Report{}
	suspects := c.suspects()
	guilty := map[string]bool{}
	for _, s := range suspects {
		guilty[s.id] = s.guilty
	}
	suffering := map[string]*finding{}
	for _, s := range suspects {
		if !s.guilty && len(report.Suspects) == mostSuspects {
			break
		}
		cause := c.present(s)
		if !s.guilty {
			report.Suspects = append(report.Suspects, cause)
			continue
		}
		for id, f := range c.victims(s) {
			cause.Explains = append(cause.Explains, id)
			if suffering[id] == nil || sufferingOrder(f, suffering[id]) < 0 {
				suffering[id] = f
			}
		}
		slices.SortFunc(cause.Explains, c.entriesFirst)
		report.Causes = append(report.Causes, cause)
	}
	for _, id := range slices.SortedFunc(maps.Keys(suffering), c.entriesFirst) {
		report.Symptoms = append(report.Symptoms, symptomOf(id, suffering[id]))
	}
	report.State, report.Summary = c.conclude(report)
	return report
}

func symptomOf(id string, f *finding) servicemap.Symptom {
	sign := servicemap.SignErrors
	if f.aspect.timed() {
		sign = servicemap.SignSlow
	}
	return servicemap.Symptom{ID: id, Sign: sign, Since: f.when.From.Start(), Ongoing: f.ongoing, Summary: f.words(id)}
}

// victims returns the nodes that fail or are slow because of a cause, each with the finding that says so best.
// A caller that tells nothing of its own requests is taken to suffer with its calls.
func (c *chart) victims(s *suspect) map[string]*finding {
	victims := map[string]*finding{}
	add := func(end topology.Endpoint, f *finding) {
		id := end.Name()
		if id != s.id && end != topology.WholeInternet && !end.Kind().Unnamed() && (victims[id] == nil || sufferingOrder(f, victims[id]) < 0) {
			victims[id] = f
		}
	}
	for _, f := range slices.Concat(s.ends, s.trails) {
		if f.aspect != failures && (f.aspect != total || f.onlyAdded) {
			continue
		}
		if len(f.reasons) > 0 && (!f.isEdge() || !c.callee(f).reportsIn(f.Layer)) {
			add(f.Callee, f)
		}
		if f.isEdge() && len(c.caller(f).served) == 0 && f.holdsUpCaller() && !topology.IsMonitor(f.Caller.Name()) {
			add(f.Caller, f)
		}
	}
	return victims
}

// sufferingOrder prefers errors to slowness, and the whole service to a part of it.
func sufferingOrder(a, b *finding) int {
	return cmp.Or(cmp.Compare(a.aspect, b.aspect), cmp.Compare(topology.Bit(a.isEdge()), topology.Bit(b.isEdge())),
		cmp.Compare(a.Endpoint, b.Endpoint), cmp.Compare(b.Layer, a.Layer))
}

func (c *chart) entriesFirst(a, b string) int {
	called := func(id string) uint64 {
		return topology.Bit(slices.ContainsFunc(c.nodes[id].in, func(row *observed) bool {
			return row.Caller != topology.WholeInternet && row.Layer != calls.Network
		}))
	}
	return cmp.Or(cmp.Compare(called(a), called(b)), cmp.Compare(a, b))
}

func (c *chart) present(s *suspect) Cause {
	lead := s.ends[0]
	cause := Cause{When: lead.when, Kind: s.kind, NewEdges: c.newEdges(s.node)}
	cause.Cause = servicemap.Cause{Changes: []servicemap.PriorChange{}, Explains: []string{}, Endpoints: c.endpointsAtFault(s), Retries: c.retries(s)}
	for _, f := range s.ends {
		if f.when.From+lag >= lead.when.From || f.aspect == lead.aspect && f.Layer == lead.Layer {
			cause.When.From = min(cause.When.From, f.when.From)
		}
		if line := f.evidence(s.id); len(cause.Evidence) < mostEvidence && !slices.Contains(cause.Evidence, line) {
			cause.Evidence = append(cause.Evidence, line)
		}
	}
	for _, f := range slices.Concat(s.ends, s.trails) {
		if caller, callee := f.Caller, f.Callee; f.isEdge() && (caller.Name() == s.id || callee.Name() == s.id) {
			cause.Neighbours = topology.WithValue(topology.WithValue(cause.Neighbours, caller.Name()), callee.Name())
		}
	}
	cause.Witness, cause.Failed = s.witness()
	summary := lead.words(s.id)
	if s.sign == servicemap.SignDown {
		summary = "It is down: " + summary
	}
	for _, r := range cause.Retries {
		line := fmt.Sprintf("Retries multiply the calls from %s to %s by %s.", r.Source, r.Target, rounded(r.Factor))
		cause.Evidence = append(cause.Evidence, line)
		if r.Target == s.id && !strings.Contains(summary, "Retries") {
			summary += " " + line
		}
	}
	cause.Symptom = servicemap.Symptom{ID: s.id, Sign: s.sign, Since: cause.When.From.Start(), Ongoing: s.ongoing, Summary: summary}
	return cause
}

// witness is the suspect itself, unless the calls to it have left no span.
func (s *suspect) witness() (id string, failed bool) {
	inSpans := slices.DeleteFunc(slices.Clone(s.ends), func(f *finding) bool { return f.Layer != calls.Trace })
	if len(inSpans) > 0 && !slices.ContainsFunc(inSpans, func(f *finding) bool { return f.aspect != ceasing }) {
		return inSpans[0].Caller.Name(), false
	}
	return s.id, s.sign != servicemap.SignSlow
}

func (c *chart) newEdges(n *node) (edges []NewEdge) {
	rows := slices.Concat(n.in, n.out)
	old := map[NewEdge]bool{}
	for _, row := range rows {
		if row.Layer == calls.Network || c.heard[row.Layer].before(row.first) < lag*min(row.cadence, forgotten) {
			old[NewEdge{Caller: row.Caller.Name(), Callee: row.Callee.Name()}] = true
		}
	}
	slices.SortStableFunc(rows, func(a, b *observed) int { return cmp.Compare(a.first, b.first) })
	for _, row := range rows {
		if edge := (NewEdge{Caller: row.Caller.Name(), Callee: row.Callee.Name()}); !old[edge] {
			old[edge] = true
			edge.First = row.first
			edges = append(edges, edge)
		}
	}
	return edges
}

func (c *chart) endpointsAtFault(s *suspect) (names []string) {
	for _, f := range s.ends {
		if f.Endpoint != "" && c.signOf(f) == s.sign {
			names = topology.WithValue(names, f.Endpoint)
		}
	}
	sound := func(row *observed) bool {
		return row.Endpoint != "" && row.examined.requests > 0 && !slices.Contains(names, row.Endpoint)
	}
	if !slices.ContainsFunc(s.served, sound) {
		return nil
	}
	return names
}

// retries lists the failing edges on a cause's trails whose calls have been multiplied by a fifth or more.
func (c *chart) retries(s *suspect) (list []servicemap.Retries) {
	const least = 1.2
	edges := slices.DeleteFunc(slices.Concat(s.ends, s.trails), func(f *finding) bool { return f.aspect != failures || !f.isEdge() })
	slices.SortStableFunc(edges, func(a, b *finding) int { return cmp.Compare(b.Layer, a.Layer) })
	judged := map[[2]topology.Endpoint]bool{}
	for _, f := range edges {
		if factor := c.multiplied(f); factor >= least && !judged[[2]topology.Endpoint{f.Caller, f.Callee}] {
			list = append(list, servicemap.Retries{Source: f.Caller.Name(), Target: f.Callee.Name(), Factor: math.Round(factor*10) / 10})
		}
		judged[[2]topology.Endpoint{f.Caller, f.Callee}] = true
	}
	return list
}

// multiplied is counted in spans. From metrics it is the rise of the calls beyond that of the caller's own requests,
// and no more than their failures allow.
func (c *chart) multiplied(f *finding) float64 {
	if f.Layer == calls.Trace {
		return ratio(f.settled.requests, f.settled.requests-f.settled.retries)
	}
	caller := c.caller(f)
	for _, row := range slices.Concat(caller.served, caller.in) {
		if f.Layer == calls.IPC && row.Layer == calls.IPC && row.Endpoint == "" {
			during := row.sumIn(calls.Slots{From: min(f.when.From+1, f.latest.From), To: f.latest.To})
			normal := row.sumIn(calls.Slots{From: c.Normal.From, To: f.when.From})
			rise := ratio(ratio(f.settled.rate(), f.normal.rate()), ratio(during.rate(), normal.rate()))
			return min(rise, 1/(1-f.settled.errorRate()))
		}
	}
	return 1
}
