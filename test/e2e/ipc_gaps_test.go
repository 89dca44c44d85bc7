package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// Series of calls from web to cart.
const (
	byOldName = `http_client_duration_milliseconds_count{job="shop/web",instance="b",net_peer_name="cart.shop.svc"}`
	byNewName = `http_client_request_duration_seconds_count{job="shop/web",instance="a",server_address="cart.shop.svc"}`
	byIstio   = `istio_requests_total{instance="proxy-%[1]s",reporter=%[1]q,response_code="200",` +
		`source_workload_namespace="shop",source_app="web",` +
		`destination_workload_namespace="shop",destination_app="cart"}`
)

// minuteAt is a time in Unix seconds. Minute 0 is ten minutes before the end of a period.
func minuteAt(minute int) int { return 1767268200 + 60*minute }

// everyMinute returns the samples of a counter that gains 10 in each minute.
func everyMinute(series string, first, last int) (text []byte) {
	for minute := first; minute <= last; minute++ {
		text = fmt.Appendf(text, "%s %d %d\n", series, 1000+10*minute, minuteAt(minute))
	}
	return text
}

func ingestSettled(server *harness.Server, inputs ...[]byte) {
	for _, input := range inputs {
		server.OK(http.MethodPost, "/v1/ingest", input)
		server.Map()
	}
}

// askMinutes runs a command on a range of minutes.
func askMinutes(t *testing.T, server *harness.Server, from, to int, args ...string) string {
	scope := []string{"--server", server.URL, fmt.Sprint("--from=", minuteAt(from)), fmt.Sprint("--to=", minuteAt(to))}
	return harness.Run(t, append(args, scope...)...).Stdout
}

func withDoubt(seen *servicemap.Calls) string {
	return fmt.Sprint(seen.Requests, "±", seen.UncertainRequests)
}

func requestsBetween(t *testing.T, server *harness.Server, from, to int) string {
	var m servicemap.Map
	require.NoError(t, json.Unmarshal([]byte(askMinutes(t, server, from, to, "graph", "--format=json")), &m))
	require.Len(t, m.Edges, 1)
	if seen := m.Edges[0].IPC; seen.Requests > 0 {
		callee := m.Nodes[0]
		require.Equal(t, m.Edges[0].Target, callee.ID)
		assert.Equal(t, seen.UncertainRequests, callee.CallHealth.UncertainRequests, "the callee's health")
	}
	return withDoubt(m.Edges[0].IPC)
}

func TestCallsInAGapCountUntilItIsFilled(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, keepForever)
	ingestSettled(server, everyMinute(byNewName, 0, 4))
	server.Kill()
	server.Start()
	ingestSettled(server, everyMinute(byNewName, 120, 124))
	assert.Equal(t, "1240±0", requestsBetween(t, server, 0, 125))
	assert.Equal(t, "1200±1160", requestsBetween(t, server, 60, 125))

	assert.Equal(t, "40±1160", requestsBetween(t, server, 0, 60))
	for format, want := range map[string]string{"dot": "1,200 requests ±1,160", "grafana": "1,200 ±1,160 requests"} {
		assert.Contains(t, askMinutes(t, server, 60, 125, "graph", "--format="+format), want)
	}
	assert.Contains(t, askMinutes(t, server, 60, 125, "service", "shop/cart"), "1,200 ±1,160 in the ipc layer")
	assert.Contains(t, askMinutes(t, server, 60, 125, "shares", "shop/cart"), "uncertain")

	var history servicemap.History
	answer := askMinutes(t, server, 0, 125, "history", "shop/web", "shop/cart", "--format=json")
	require.NoError(t, json.Unmarshal([]byte(answer), &history))
	require.Len(t, history.Points, 2)
	assert.Equal(t, "40±0", withDoubt(history.Points[0].IPC))
	assert.Equal(t, "1200±1160", withDoubt(history.Points[1].IPC))

	rows, err := csv.NewReader(strings.NewReader(askMinutes(t, server, 60, 125, "graph", "--format=csv"))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, []string{"async", "ipc_uncertain_requests", "trace_uncertain_requests", "uncertain"}, rows[0][15:])
	assert.Equal(t, []string{"false", "1160", "", ""}, rows[1][15:])

	server.Kill()
	server.Start()
	ingestSettled(server, everyMinute(byNewName, 60, 64))
	assert.Equal(t, "1240±0", requestsBetween(t, server, 0, 125))
	assert.Equal(t, "600±560", requestsBetween(t, server, 100, 125))
	ingestSettled(server, everyMinute(byNewName, 0, 124))
	assert.Equal(t, "1240±0", requestsBetween(t, server, 0, 125))
	assert.Equal(t, "250±0", requestsBetween(t, server, 100, 125))
}

func TestObserversThatFollowEachOtherMarkTheCount(t *testing.T) {
	t.Parallel()
	atCaller := fmt.Sprintf(byIstio, "source")
	atCallee := fmt.Sprintf(byIstio, "destination")
	for name, c := range map[string]struct {
		first, second []byte
		want          string
	}{
		"a new convention":     {everyMinute(atCaller, 0, 19), everyMinute(byNewName, 20, 59), "390±190"},
		"new names":            {everyMinute(byOldName, 0, 19), everyMinute(byNewName, 20, 59), "390±190"},
		"two all the time":     {everyMinute(atCaller, 0, 59), everyMinute(byNewName, 4, 58), "590±0"},
		"a callee starts late": {everyMinute(atCaller, 0, 59), everyMinute(atCallee, 20, 59), "390±197"},
		"a callee starts last": {everyMinute(atCaller, 0, 59), everyMinute(atCallee, 50, 59), "590±0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.Serve(t, keepForever)
			ingestSettled(server, c.first, c.second)
			assert.Equal(t, c.want, requestsBetween(t, server, 0, 60))
		})
	}
}

func TestCSVSaysWhyAFlowEdgeIsUncertain(t *testing.T) {
	t.Parallel()
	const record = "2 1 eni-1 10.0.0.1 10.0.0.2 50000 45001 6 10 1000 1767261600 1767261601 ACCEPT OK\n"
	table := harness.Run(t, "map", harness.File(t, "flows.log", []byte(record)), "--format=csv").Stdout
	assert.Contains(t, table, ",false,,,two_high_ports\n")
}
