package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestJaegersDependencies(t *testing.T) {
	s := shop(t, api.Limits{})
	s.trace(requests{30, "web", "pay", "/", 42, 0, time.Millisecond})
	_, body := s.request(fmt.Sprintf("/api/dependencies?endTs=%d&lookback=600000&service=pay", minute(35).UnixMilli()))
	assert.JSONEq(t, `{"data":[{"parent":"pay","child":"db","callCount":0},{"parent":"web","child":"pay","callCount":42}],
		"total":0,"limit":0,"offset":0,"errors":null}`, body)
	_, body = s.request("/api/dependencies")
	assert.Equal(t, len(s.edges("/v1/graph")), strings.Count(body, "parent"))
	for _, bad := range []string{"endTs=soon", "lookback=-1", "lookback=9223372036854775807"} {
		status, body := s.request("/api/dependencies?" + bad)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, body, `"errors":[{"code":400,"msg":"`)
	}
}

func TestGrafanaAndBackstage(t *testing.T) {
	s := shop(t, api.Limits{})
	s.trace(requests{30, "web", "pay", "/", 40, 10, time.Millisecond})
	graph := get[export.NodeGraph](s, "/v1/exports/grafana?filter=id=web")
	require.Len(t, graph.Edges, 3)
	for _, node := range graph.Nodes {
		assert.InDelta(t, 1, node.Succeeded+node.Failed+node.Unknown, 1e-9)
		assert.Equal(t, node.ID == "pay", node.Failed == 0.25 && node.MainStat == "40 requests", node)
	}
	_, catalog := s.request("/v1/exports/backstage")
	assert.Contains(t, catalog, "dependsOn:\n    - component:default/pay\n    - component:shop/cart\n")
	assert.Contains(t, catalog, "- resource:default/db\n")
}

func TestServiceGraphMetrics(t *testing.T) {
	s := shop(t, api.Limits{})
	const odd = "a\"b\\c{}"
	s.trace(requests{30, "web", "pay", "/", 40, 10, time.Millisecond})
	scrape := func() string {
		status, body := s.request("/v1/exports/metrics")
		require.Equal(t, http.StatusOK, status, body)
		return body
	}
	const labels = `{client="web",connection_type="",origin="svcmap",server="pay"`
	assert.Contains(t, scrape(), "traces_service_graph_request_total"+labels+"} 0\n", "what came before the first scrape is no spike")
	s.trace(requests{58, "web", "pay", "/", 7, 2, 30 * time.Millisecond}, requests{10, "web", "pay", "/", 3, 0, 3 * time.Second}, requests{58, odd, "pay", "/", 1, 0, time.Second})
	for _, later := range []int{59, 100, 130} {
		s.setClock(minute(later))
		text := scrape()
		for _, want := range []string{
			"request_total" + labels + "} 10\n", "request_failed_total" + labels + "} 2\n",
			"server_seconds_bucket" + labels + `,le="0.025"} 0`, "server_seconds_bucket" + labels + `,le="0.05"} 7`, "server_seconds_count" + labels + "} 10\n",
		} {
			assert.Contains(t, text, want, later)
		}
	}
	s.setClock(minute(59))
	text := scrape()
	assert.Contains(t, text, `connection_info{client="prom",connection_type="database",origin="svcmap",server="db"} 1`)
	check := exec.Command(testenv.Require(t, "promtool"), "check", "metrics")
	check.Stdin = strings.NewReader(text)
	output, err := check.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestExportsWithNoRoomToSaySoAreNeverPartial(t *testing.T) {
	s := shop(t, api.Limits{})
	s.store.fault.Store(new(func(key []byte) error {
		if bytes.HasPrefix(key, []byte("eweb\x00")) {
			return fmt.Errorf("%w: a member is down", cluster.ErrUnavailable)
		}
		return nil
	}))
	s.forget()
	for _, path := range []string{
		"/v1/exports/grafana", "/v1/exports/backstage", "/v1/exports/network-policies", api.ServiceGraphPath, api.JaegerPath,
	} {
		status, body := s.request(path)
		assert.Equal(t, http.StatusServiceUnavailable, status, path)
		assert.Contains(t, body, "a member is down", path)
	}
	drafts := get[export.Drafts](s, "/v1/exports/network-policies?allow_partial=true")
	assert.NotNil(t, drafts.Partial)
	assert.Equal(t, export.Blocked, drafts.Limitations[0].Effect)
}

func TestServiceGraphMetricsSaySinceWhenTheyCount(t *testing.T) {
	s := shop(t, api.Limits{})
	for _, at := range []struct{ scraped, since int }{{59, 59}, {60, 59}, {600, 600}} {
		s.setClock(minute(at.scraped))
		_, body := s.request(api.ServiceGraphPath)
		assert.Contains(t, body, fmt.Sprintf("counted_since_seconds %g\n", float64(minute(at.since).Unix())))
	}
}
