package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// threeLayers is an hour of the shop, with the incident in its second half.
type threeLayers struct {
	shop               *simulator.Shop
	from, incident, to time.Time
	inventory          string
	inputs             []string
}

func newThreeLayers(t *testing.T) *threeLayers {
	// The shop's traffic follows the time of day. At 06:00 it is least, and each file fits in a message of Kafka.
	from := time.Date(2026, 1, 1, 6, 0, 0, 0, time.UTC)
	s := &threeLayers{from: from, incident: from.Add(30 * time.Minute), to: from.Add(time.Hour)}
	s.shop = simulator.NewShop(s.incident)
	file := func(name string, write func(io.Writer) error) string {
		return harness.File(t, name, harness.Bytes(t, write))
	}
	// The inventory is that of before the incident, so only the rates of errors tell of it.
	s.inventory = file("inventory.csv", func(w io.Writer) error { return s.shop.WriteInventory(w, from) })
	s.inputs = []string{
		file("flows", func(w io.Writer) error { return s.shop.Log(s.from, s.to).Write(w, simulator.AWS) }),
		file("spans", s.shop.Traces(s.from, s.to).Write),
	}
	for at := s.from.Add(-time.Second); at.Before(s.to); at = at.Add(5 * time.Minute) {
		s.inputs = append(s.inputs, file("scrape", func(w io.Writer) error { return s.shop.WriteMetrics(w, at) }))
	}
	return s
}

func (s *threeLayers) check(t *testing.T, m *servicemap.Map) {
	ipc := simulator.CallTruth{}
	trace := simulator.CallTruth{}
	flows := map[string]uint64{}
	for _, e := range m.Edges {
		pair := e.Source + " " + e.Target
		if e.IPC != nil {
			ipc[pair] = simulator.Calls{Requests: e.IPC.Requests, Errors: e.IPC.Errors}
		}
		if e.Trace != nil {
			trace[pair] = simulator.Calls{Requests: e.Trace.Requests, Errors: e.Trace.Errors}
			require.Equal(t, 64*e.Trace.Requests, *e.Trace.EstimatedRequests, pair)
			require.Equal(t, strings.Contains(pair, "topic:"), e.Trace.Async, pair)
		}
		if e.Network != nil {
			flows[pair] = e.Network.Bytes
		}
	}
	require.Equal(t, s.shop.MetricsTruth(s.from.Add(-time.Second), s.to.Add(-time.Second)), ipc)
	require.Equal(t, s.shop.Traces(s.from, s.to).Truth, trace)
	truth := map[string]uint64{}
	for _, e := range s.shop.Log(s.from, s.to).Truth().Edges {
		truth[e.Source+" "+e.Target] = e.Bytes
	}
	require.Equal(t, truth, flows)
}

func TestMapMergesThreeLayers(t *testing.T) {
	s := newThreeLayers(t)
	args := append([]string{"--inventory", s.inventory}, s.inputs...)
	s.check(t, mapJSON(t, args...))
	for _, e := range mapJSON(t, append(args, "--layers", "ipc")...).Edges {
		require.Equal(t, []string{"ipc"}, e.Layers())
	}
	result := harness.Run(t, append([]string{"map"}, args...)...)
	require.Regexp(t, `trace: \d+ edges, .* 0 unpaired spans`, result.Stderr)
	table := result.Stdout
	require.Regexp(t, `BYTES .* IPC REQUESTS .* TRACED`, table)
	require.Regexp(t, `orders +topic:order-placed .* async`, table)
}

func askJSON[T any](t *testing.T, server *harness.Server, args ...string) *T {
	t.Helper()
	result := harness.Run(t, append(args, "--server", server.URL, "--format", "json")...)
	require.Zero(t, result.Status, result.Stderr)
	answer := new(T)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), answer))
	return answer
}

func TestServerMergesThreeLayers(t *testing.T) {
	s := newThreeLayers(t)
	server := harness.Serve(t, "--inventory", s.inventory, keepForever)
	for range 2 {
		result := harness.Run(t, append([]string{"ingest", "--server", server.URL}, s.inputs...)...)
		require.Zero(t, result.Status, result.Stderr)
	}
	server.OK("POST", "/v1/ingest/settle", nil)
	to := fmt.Sprint("--to=", s.to.Unix())
	hour := fmt.Sprint("--from=", s.from.Unix())
	during := fmt.Sprint("--from=", s.incident.Unix())
	s.check(t, askJSON[servicemap.Map](t, server, "graph", hour, to))

	t.Run("the deepest unhealthy dependency", func(t *testing.T) {
		answer := askJSON[servicemap.UnhealthyDependencies](t, server, "unhealthy", "web", during, to)
		require.Equal(t, []string{"web", "checkout", "recommendations"}, answer.Deepest.Path)
		require.InDelta(t, 0.3, answer.Deepest.CallHealth.ErrorRate, 0.05)
		require.Len(t, answer.Unhealthy, 2)
		require.Equal(t, []bool{true, false}, []bool{answer.Unhealthy[0].Cause, answer.Unhealthy[1].Cause})
		require.Nil(t, askJSON[servicemap.UnhealthyDependencies](t, server, "unhealthy", "web", hour, fmt.Sprint("--to=", s.incident.Unix())).Deepest)
		require.Contains(t, harness.Run(t, "unhealthy", "web", during, to, "--server", server.URL).Stdout, "dependency of web is recommendations.")
	})
	t.Run("blast radius", func(t *testing.T) {
		marks := func(service string) map[string][2]bool {
			found := map[string][2]bool{}
			for _, node := range askJSON[servicemap.BlastRadius](t, server, "blast-radius", service, hour, to).Affected {
				found[node.ID] = [2]bool{node.Traced, node.Async}
			}
			return found
		}
		fraud := marks("fraud")
		require.Equal(t, [2]bool{true, false}, fraud["web"])
		require.Contains(t, fraud, "mobile-api")
		require.Equal(t, [2]bool{false, false}, fraud["mobile-api"], "it calls checkout, but none of its traced requests did")
		notifications := marks("notifications")
		require.Equal(t, [2]bool{true, true}, notifications["orders"])
		require.False(t, notifications["newsletter"][1])
	})
	t.Run("coverage", func(t *testing.T) {
		report := askJSON[servicemap.Coverage](t, server, "coverage", hour, to)
		require.Equal(t, []string{"topic:order-placed"}, report.Layers[0].MissedNodes)
		require.Contains(t, report.Layers[2].MissedNodes, "indexer")
		require.Contains(t, report.Missed, servicemap.MissedEdge{Source: "indexer", Target: "catalog", SeenBy: []string{"network", "ipc"}, MissedBy: []string{"trace"}})
		require.Regexp(t, `indexer +catalog +network, ipc +trace`, harness.Run(t, "coverage", hour, to, "--server", server.URL).Stdout)
	})
	t.Run("diff", func(t *testing.T) {
		diff := askJSON[servicemap.Diff](t, server, "diff", during, to, "--layers=ipc")
		require.Len(t, diff.Added, 1)
		require.Equal(t, "recommendations", diff.Added[0].Target)
		changes := map[string][]string{}
		for _, change := range diff.Changed {
			changes[change.Source+" "+change.Target] = change.Changes
		}
		both := []string{"errors", "latency"}
		require.Equal(t, map[string][]string{"web checkout": both, "mobile-api checkout": both, "newsletter recommendations": both}, changes)
		table := harness.Run(t, "diff", during, to, "--layers=ipc", "--server", server.URL).Stdout
		require.Regexp(t, `errors, latency +web +checkout .* 0% -> [23]\d% +p50 \d\d ms -> \d\d\d ms`, table)
		require.Regexp(t, `added +checkout +recommendations .* [23]\d%`, table)
	})
	t.Run("top", func(t *testing.T) {
		top := func(args ...string) string {
			return harness.Run(t, append(args, during, to, "--limit=1", "--server", server.URL)...).Stdout
		}
		require.Regexp(t, `^CALLER .*\ncheckout +recommendations `, top("top", "--order=errors", "--layers=ipc"))
		require.Regexp(t, `^SERVICE +CALLERS .*\nevents +6 `, top("top", "--order=callers"))
		require.Regexp(t, `^SERVICE .* P50 +P99 .*\ncheckout +2 `, top("top", "--services", "--order=latency", "--layers=ipc"))
		ranking := askJSON[servicemap.ServiceRanking](t, server, "top", "--services", "--order=errors", "--layers=ipc", during, to)
		require.Equal(t, "recommendations", ranking.Services[0].ID)
		require.Equal(t, 2, harness.Run(t, "top", "--services", "--format=dot", "--server", server.URL).Status)
	})
	t.Run("history and explain", func(t *testing.T) {
		history := askJSON[servicemap.History](t, server, "history", "checkout", "recommendations", hour, to)
		requests := uint64(0)
		for _, point := range history.Points {
			requests += point.IPC.Requests
			require.Greater(t, point.IPC.Latency.P50, 250.0)
		}
		require.Len(t, history.Points, 6)
		require.Equal(t, history.Edge.IPC.Requests, requests)
		require.Greater(t, history.Edge.IPC.Latency.P50, 250.0)
		summary := askJSON[servicemap.Explanation](t, server, "explain", "web", "checkout", hour, to).Summary
		require.Regexp(t, "Metrics show requests.*Traces show requests.*Example traces", strings.Join(summary, " "))
	})
	t.Run("groups and neighbours", func(t *testing.T) {
		truth := s.shop.MetricsTruth(s.from.Add(-time.Second), s.to.Add(-time.Second))
		grouped := askJSON[servicemap.Map](t, server, "graph", "--group-by=owner", "--layers=ipc", "--filter=owner=payments", hour, to)
		requests := map[string]uint64{}
		for _, e := range grouped.Edges {
			requests[e.Source+" "+e.Target] = e.IPC.Requests
		}
		require.Equal(t, truth["checkout payments"].Requests, requests["checkout payments"])
		require.Equal(t, truth["payments fraud"].Requests, requests["payments payments"])
		around := askJSON[servicemap.Map](t, server, "callers", "shipping", "--depth=2", "--layers=trace", hour, to)
		require.Len(t, around.Edges, 2)
		require.Equal(t, "orders", around.Edges[0].Source)
	})
}

func TestOneTopicCarriesThreeLayers(t *testing.T) {
	s := newThreeLayers(t)
	broker := testenv.StartKafka(t, kfake.SeedTopics(1, "mixed"))
	producer := broker.Client(kgo.DefaultProduceTopic("mixed"))
	for _, path := range s.inputs {
		input, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Value: harness.Gzip(t, input)}).FirstErr())
	}
	records := mapJSON(t, s.inputs...).Records.Read
	server := harness.Serve(t, "--inventory", s.inventory, "--kafka", "kafka://"+broker.Address+"/mixed", keepForever)
	require.Eventually(t, func() bool { return uint64(server.Metric("svcmap_records_total")) == records }, time.Minute, 50*time.Millisecond)
	s.check(t, server.Map())
}
