package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// steadyApp serves a counter of calls to cart, which starts at 1000 and grows by what is in calls.
func steadyApp(t *testing.T, calls *atomic.Int64) (host string) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "http_client_request_duration_seconds_count{server_address=\"cart\"} %d\n", 1000+calls.Load())
	}))
	t.Cleanup(app.Close)
	return app.Listener.Addr().String()
}

// seriesAt is how many of a Prometheus's counters of calls have a value, or 0 if it does not answer.
func seriesAt(prometheus string, value int) int {
	query := url.Values{"query": {fmt.Sprint("http_client_request_duration_seconds_count == ", value)}}
	response, err := http.Get(prometheus + "/api/v1/query?" + query.Encode())
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var answer struct{ Data struct{ Result []any } }
	if json.NewDecoder(response.Body).Decode(&answer) != nil {
		return 0
	}
	return len(answer.Data.Result)
}

func TestACounterCountsOnceByScrapeAndByTwoPrometheusServers(t *testing.T) {
	t.Parallel()
	testenv.Require(t, "prometheus")
	var calls atomic.Int64
	// The two processes have the very same values, and still add up.
	first := steadyApp(t, &calls)
	second := steadyApp(t, &calls)
	server := harness.Serve(t, "--scrape-interval", "500ms", "--scrape", "http://"+first+"/metrics#job=web")
	var prometheuses []string
	for _, monitor := range []string{"east", "west"} {
		prometheuses = append(prometheuses, testenv.StartPrometheus(t, fmt.Sprintf(`
global: {external_labels: {monitor: %s}}
scrape_configs: [{job_name: web, scrape_interval: 500ms, static_configs: [{targets: [%q, %q], labels: {team: shop}}]}]
remote_write: [{url: %q, queue_config: {batch_send_deadline: 200ms}}]
`, monitor, first, second, server.URL+"/api/v1/write")))
	}
	accepted := func(feed string) float64 {
		return server.Metric(`svcmap_records_total\{feed="` + feed + `",[a-z]+="accepted"\}`)
	}
	// awaitAll returns once every scraper has seen this value, and more samples have reached the server.
	awaitAll := func(value int) {
		scraped := accepted("scrape")
		written := accepted("remote-write")
		require.Eventually(t, func() bool {
			return accepted("scrape") >= scraped+2 && accepted("remote-write") >= written+8 &&
				!slices.ContainsFunc(prometheuses, func(url string) bool { return seriesAt(url, value) != 2 })
		}, 2*time.Minute, 100*time.Millisecond)
	}
	awaitAll(1000)
	for _, n := range []int{30, 50} {
		calls.Store(int64(n))
		awaitAll(1000 + n)
		awaitIPC(t, server, map[string]string{"web>cart": fmt.Sprint(2*n, "/0")})
	}
	server.Kill()
	server.Start()
	calls.Store(51)
	awaitAll(1051)
	awaitIPC(t, server, map[string]string{"web>cart": "102/0"})
	assert.Zero(t, server.Map().Edges[0].IPC.UncertainRequests)
}

func TestACounterCountsOnceByOTLPAndByScrapeInAnyOrder(t *testing.T) {
	t.Parallel()
	const start = 1767268800
	scrape := func(instance string, seconds, value int) []byte {
		const line = `http_client_request_duration_seconds_count{job="web",instance=%q,server_address="cart"} %d %d` + "\n"
		return fmt.Appendf(nil, line, instance, value, start+seconds)
	}
	export := func(seconds, value int) []byte {
		return fmt.Appendf(nil, `{"resourceMetrics":[{"resource":{"attributes":[
			{"key":"service.name","value":{"stringValue":"web"}}]},"scopeMetrics":[{"metrics":[
			{"name":"http.client.request.duration","histogram":{"aggregationTemporality":2,"dataPoints":[
			{"attributes":[{"key":"server.address","value":{"stringValue":"cart"}}],
			"startTimeUnixNano":"%d000000000","timeUnixNano":"%d000000000","count":"%d"}]}}]}]}]}`, start, start+seconds, value)
	}
	inputs := [][]byte{
		scrape("10.0.0.1:80", 10, 0), scrape("10.0.0.1:80", 280, 40), scrape("10.0.0.1:80", 320, 70),
		export(290, 50), export(350, 90),
		scrape("10.0.0.2:80", 15, 7000), scrape("10.0.0.2:80", 330, 7005),
	}
	for range 2 {
		server := harness.Serve(t, keepForever)
		for _, input := range inputs {
			server.OK(http.MethodPost, "/v1/ingest", input)
			server.Map()
		}
		m := server.Map()
		require.Equal(t, map[string]string{"web>cart": "95/0"}, ipcCounts(m))
		assert.EqualValues(t, 70, m.Edges[0].IPC.UncertainRequests, "only their values show that the two are one")
		slices.Reverse(inputs)
	}
}
