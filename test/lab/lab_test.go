//go:build linux

package lab_test

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	machines "github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/lab"
)

var compare = flag.Bool("compare", false, "also run a hundred comparisons of two windows, which waits for up to five minutes")

var views = []lab.View{lab.Everything, lab.SpansAndMetrics, lab.SpansAlone}

type shop struct {
	*lab.Lab
	t *testing.T
}

func TestTheMapOfRealPrograms(t *testing.T) {
	s := shop{lab.Start(t), t}
	s.eventually("the calm map", func(c *assert.CollectT) {
		s.servesAll(c)
		s.hasTheTrueEdges(c)
	})
	s.eventually("the counts", s.countsAreThoseOfTheLogs)
	s.walksAreRight()
	for range 100 { // each while some calls wait for their other half
		s.visitAll()
		s.hasTheTrueEdges(t)
	}
	if *compare {
		s.calmComparisonsPass()
	}
	s.Version = "1.1"
	for _, incident := range s.Incidents()[:6] {
		s.suffer(incident)
	}
	s.eventually("the deploys", s.restartsWereDeploys)
	s.aStoppedAgentIsAGap()
}

func (s shop) eventually(what string, check func(*assert.CollectT)) {
	require.EventuallyWithT(s.t, check, machines.Patience, 200*time.Millisecond, what)
}

// visitAll takes any status, since pages fail during an incident.
func (s shop) visitAll() {
	for _, page := range lab.Pages() {
		s.statusOf(page)
	}
}

func (s shop) servesAll(c *assert.CollectT) {
	for _, page := range lab.Pages() {
		assert.Equal(c, http.StatusOK, s.statusOf(page), page)
	}
}

func (s shop) statusOf(page string) int {
	status, err := s.Visit(page)
	require.NoError(s.t, err)
	return status
}

func (s shop) graph(t require.TestingT, view lab.View) (m servicemap.Map) {
	s.Get(t, view, "/v1/graph", &m)
	return m
}

func (s shop) hasTheTrueEdges(t require.TestingT) {
	describe := func(source, target string, via []string, network, ipc, trace, monitoring bool) string {
		return fmt.Sprintf("%s > %s via %v network=%t ipc=%t trace=%t monitoring=%t", source, target, via, network, ipc, trace, monitoring)
	}
	for _, view := range views {
		var want, got []string
		for _, e := range lab.Edges() {
			if view == lab.Everything {
				want = append(want, describe(e.Source, e.Target, []string{e.Via}, true, e.Metrics, e.Spans, e.Monitoring))
			} else if metrics := e.Metrics && view != lab.SpansAlone; e.Spans || metrics {
				want = append(want, describe(e.Source, lab.Dialled(e.Target), nil, false, metrics, e.Spans, e.Monitoring))
			}
		}
		if view == lab.SpansAndMetrics { // only agents show whose calls HAProxy counts
			want = append(want, describe("haproxy", "payments", nil, false, true, false, false))
		}
		for _, e := range s.graph(t, view).Edges {
			assert.False(t, e.Inferred)
			got = append(got, describe(e.Source, e.Target, e.Via, e.Network != nil, e.IPC != nil, e.Trace != nil, e.Monitoring))
		}
		missing := slices.DeleteFunc(slices.Clone(want), func(edge string) bool { return slices.Contains(got, edge) })
		extra := slices.DeleteFunc(got, func(edge string) bool { return slices.Contains(want, edge) })
		assert.Empty(t, missing, "missing in view %d", view)
		assert.Empty(t, extra, "extra in view %d", view)
	}
}

func (s shop) traced(t require.TestingT, view lab.View, caller, callee string) servicemap.Calls {
	if view != lab.Everything {
		callee = lab.Dialled(callee)
	}
	for _, e := range s.graph(t, view).Edges {
		if e.Source == caller && e.Target == callee && e.Trace != nil {
			return *e.Trace
		}
	}
	return servicemap.Calls{}
}

func (s shop) countsAreThoseOfTheLogs(c *assert.CollectT) {
	for _, e := range lab.Edges() {
		// The client of Redis sends commands of its own when it connects.
		if e.Spans && e.Source != "internet" && e.Target != "redis-server" {
			calls, _ := s.Logged(e.Source, e.Target)
			assert.EqualValues(c, calls, s.traced(c, lab.Everything, e.Source, e.Target).Requests, "%s > %s", e.Source, e.Target)
		}
	}
}

func (s shop) walksAreRight() {
	var radius servicemap.BlastRadius
	s.Get(s.t, lab.Everything, "/v1/services/postgresql/blast-radius?depth=0", &radius)
	var affected []string
	for _, node := range radius.Affected {
		affected = append(affected, node.ID)
	}
	assert.ElementsMatch(s.t, []string{"stock", "checkout", "report", "frontend", "internet"}, affected)

	explained := s.Ask(lab.Everything, "explain", "stock", "postgresql").Stdout
	assert.Contains(s.t, explained, "data.corp.test:5432 is postgresql: an agent saw it listen there")
}

func (s shop) calmComparisonsPass() {
	boundary := (topology.WindowAt(time.Now().Unix()) + 1).Start()
	for time.Now().Before(boundary.Add(10 * time.Second)) {
		s.visitAll()
		time.Sleep(time.Second)
	}
	unix := func(at time.Time) string { return fmt.Sprint(at.Unix()) }
	for range 100 {
		s.visitAll()
		result := s.Ask(lab.Everything, "diff", "--fail-on=added,removed", "--from", unix(boundary),
			"--before-from", unix(boundary.Add(-5*time.Minute)), "--before-to", unix(boundary))
		require.Zero(s.t, result.Status, "%s%s", result.Stdout, result.Stderr)
	}
}

// suffer checks that failed calls land on the true edge, in each view, and make no other.
func (s shop) suffer(incident lab.Incident) {
	before := map[lab.View]uint64{}
	for _, view := range views {
		before[view] = s.traced(s.t, view, incident.Caller, incident.Cause).Errors
	}
	incident.Begin()
	s.eventually(incident.Name, func(c *assert.CollectT) {
		s.visitAll()
		for _, view := range views {
			if incident.Caller != "" {
				assert.Greater(c, s.traced(c, view, incident.Caller, incident.Cause).Errors, before[view])
			}
		}
		s.hasTheTrueEdges(c)
	})
	incident.End()
	s.eventually("after "+incident.Name, func(c *assert.CollectT) {
		s.servesAll(c)
		s.hasTheTrueEdges(c)
	})
}

func (s shop) restartsWereDeploys(c *assert.CollectT) {
	var list servicemap.Markers
	s.Get(c, lab.Everything, "/v1/markers", &list)
	var texts []string
	for _, marker := range list.Markers {
		texts = append(texts, marker.Service+": "+marker.Text)
	}
	assert.Equal(c, []string{"cart: version 1.1", "stock: version 1.1"}, texts)
	var stock servicemap.Service
	s.Get(c, lab.Everything, "/v1/services/stock", &stock)
	assert.Equal(c, map[string]servicemap.Values{
		"version": {"1.1"}, "environment": {"prod"}, "team": {"shop"}, "owner": {"orders"}, "tier": {"2"},
	}, stock.Node.Properties)
}

func (s shop) aStoppedAgentIsAGap() {
	require.Zero(s.t, s.Agents["app2"].Stop())
	s.Agents["data"].Kill()
	s.eventually("the gap", func(c *assert.CollectT) {
		agents := s.Ask(lab.Everything, "agents").Stdout
		assert.Regexp(c, `app1 +reporting .*\napp2 +stopped .* fraud, payments, report, stock\ndata +silent`, agents)
		var diff servicemap.CheckedDiff
		s.Get(c, lab.Everything, "/v1/diff?fail_on=removed&from=-1m", &diff)
		assert.Contains(c, diff.Verdict.Doubts, servicemap.Finding{Detail: "agent:data is silent for some of the time"})
		gaps := s.graph(c, lab.Everything).Gaps
		assert.True(c, slices.ContainsFunc(gaps, func(gap servicemap.Gap) bool {
			return gap.Feed == "agent:app2" && slices.Contains(gap.Nodes, "report")
		}), "%v", gaps)
		s.hasTheTrueEdges(c)
	})
}
