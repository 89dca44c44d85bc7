package e2e_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/ipc/ipctest"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// ipcCounts gives the requests and errors of each edge.
func ipcCounts(m *servicemap.Map) map[string]string {
	counts := map[string]string{}
	for _, e := range m.Edges {
		if e.IPC != nil {
			counts[e.Source+">"+e.Target] = fmt.Sprintf("%d/%d", e.IPC.Requests, e.IPC.Errors)
		}
	}
	return counts
}

func awaitIPC(t *testing.T, server *harness.Server, want map[string]string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && !assert.ObjectsAreEqual(want, ipcCounts(server.Map())); {
		time.Sleep(100 * time.Millisecond)
	}
	require.Equal(t, want, ipcCounts(server.Map()))
}

func TestPrometheusSamples(t *testing.T) {
	mapOf := func(t *testing.T, name string) *servicemap.Map {
		return harness.Run(t, "map", "--format", "json", harness.Sample(t, "prometheus/"+name+".prom")).Map(t)
	}
	for name, want := range map[string]map[string]string{
		"istio-1.5-proxy": {
			"default/ratings>default/mongodb": "0/0", "default/mongodb>security.ubuntu.com": "6/0",
			"default/mongodb>archive.ubuntu.com": "50/0", "default/mongodb>repo.mongodb.org": "11/0",
		},
		"istio-bookinfo-productpage": {
			"istio-system/istio-ingressgateway>prod/productpage": "3797/0", "prod/productpage>prod/details": "3797/0", "prod/productpage>prod/reviews": "3805/16",
		},
		"linkerd2-proxy": {"linkerd/linkerd-web>linkerd/linkerd-controller-api": "582/0"},
		// Nothing says whose port of loopback its failed call went to.
		"otel-hertz-http-client": {"test-ns/test-server>test-ns/test-server": "1/0"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, ipcCounts(mapOf(t, name))) })
	}
	t.Run("istio-1.1-mixer-mesh", func(t *testing.T) {
		m := mapOf(t, "istio-1.1-mixer-mesh")
		calls := map[bool]uint64{}
		for _, e := range m.Edges {
			calls[e.Target == "istio-system/policy" || e.Target == "istio-system/telemetry"] += e.IPC.Requests
			assert.Less(t, e.IPC.Latency.P50, 5000.0)
			assert.Greater(t, e.IPC.Latency.P50, 1.0, "the durations are seconds")
		}
		assert.Equal(t, map[bool]uint64{false: 26, true: 42}, calls)
		assert.EqualValues(t, 1131, m.Records.Read)
	})
	t.Run("linkerd2-probes-only", func(t *testing.T) {
		result := harness.Run(t, "map", harness.Sample(t, "prometheus/linkerd2-probes-only.prom"))
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "199")
	})
}

func TestOwnMetricsInMapAndIngest(t *testing.T) {
	mappings := harness.File(t, "mappings.yaml", `mappings: [{name: own, side: caller, requests: calls_total, caller: "{from}", callee: "{to}"}]`)
	scrape := func(value, millis int) string {
		return harness.File(t, "scrape.txt", fmt.Sprintf("calls_total{from=\"web\",to=\"cart\"} %d %d\n", value, 1767268800000+millis))
	}
	early := scrape(100, 290_000)
	late := scrape(107, 305_000)
	want := map[string]string{"web>cart": "7/0"}
	assert.Equal(t, want, ipcCounts(harness.Run(t, "map", "--format", "json", "--metric-mappings", mappings, late, early).Map(t)))

	server := harness.Serve(t, "--metric-mappings", mappings, keepForever)
	for _, file := range []string{late, early, late} {
		result := harness.Run(t, "ingest", "--server", server.URL, file)
		require.Zero(t, result.Status, result.Stderr)
	}
	assert.Equal(t, want, ipcCounts(server.Map()))
}

func TestRemoteWrite(t *testing.T) {
	server := harness.Serve(t)
	now := time.Now().UnixMilli()
	labels := ipctest.Istio("istio_requests_total", "source", "web", "cart")
	post := func(header http.Header, body []byte) harness.Answer {
		answer, err := server.Try(http.MethodPost, "/api/v1/write", header, body)
		require.NoError(t, err)
		return answer
	}
	first := ipctest.Sample{Labels: labels, Millis: now - 600_000, Value: 100}
	assert.Equal(t, http.StatusNoContent, post(ipctest.Request(1, first)).Status)
	assert.Equal(t, http.StatusNoContent, post(ipctest.Request(1)).Status)

	answer := post(ipctest.Request(2, first, ipctest.Sample{Labels: labels, Millis: now, Value: 130}, ipctest.Sample{Labels: ipctest.Labels{"job": "nameless"}}))
	assert.Equal(t, http.StatusBadRequest, answer.Status)
	assert.Contains(t, answer.Body, "1 of 3 samples are invalid")
	assert.Equal(t, "2", answer.Header.Get("X-Prometheus-Remote-Write-Samples-Written"))

	header, body := ipctest.Request(1, first)
	assert.Equal(t, http.StatusBadRequest, post(header, body[:len(body)/2]).Status)
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(header, []byte{0xff, 0xff, 0xff, 0x7f}).Status)
	header.Set("Content-Type", "application/x-protobuf;proto=io.prometheus.write.v3.Request")
	assert.Equal(t, http.StatusUnsupportedMediaType, post(header, body).Status)

	server.Kill()
	server.Start()
	assert.Equal(t, map[string]string{"shop/web>shop/cart": "30/0"}, ipcCounts(server.Map()))
	assert.Equal(t, http.StatusNoContent, post(ipctest.Request(2, ipctest.Sample{Labels: labels, Millis: now - 300_000, Value: 5})).Status)
	assert.Equal(t, map[string]string{"shop/web>shop/cart": "130/0"}, ipcCounts(server.Map()), "a late sample shows a reset")
}
