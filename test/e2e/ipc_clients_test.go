package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// scrapedApp has made 1000 calls to cart before its first scrape, and calls probe once for each scrape.
type scrapedApp struct {
	host  string
	phase atomic.Int64
}

func startScrapedApp(t *testing.T, labels string) *scrapedApp {
	app := &scrapedApp{}
	var scrapes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		const series = "http_client_request_duration_seconds_count{%sserver_address=%q,http_response_status_code=\"%d\"} %d\n"
		phase := app.phase.Load()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "go_threads 9\n"+series, labels, "probe", 200, scrapes.Add(1))
		fmt.Fprintf(w, series, labels, "cart", 200, []int{1000, 1047, 4}[phase])
		if phase == 1 {
			fmt.Fprintf(w, series, labels, "cart", 503, 3)
		}
	}))
	t.Cleanup(server.Close)
	app.host = server.Listener.Addr().String()
	return app
}

// run makes 50 calls, of which 3 fail, restarts, and makes 4. Each step waits until the server has seen the one before.
func (app *scrapedApp) run(t *testing.T, server *harness.Server, name string) {
	scraped := func() bool { return ipcCounts(server.Map())[name+">probe"] != "" }
	require.Eventually(t, scraped, time.Minute, 100*time.Millisecond)
	for _, want := range []string{"50/3", "54/3"} {
		app.phase.Add(1)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Equal(c, want, ipcCounts(server.Map())[name+">cart"])
		}, time.Minute, 100*time.Millisecond)
	}
}

func TestRealPrometheus(t *testing.T) {
	t.Parallel()
	testenv.Require(t, "prometheus")
	server := harness.Serve(t)
	app := startScrapedApp(t, "")
	prometheus := testenv.StartPrometheus(t, fmt.Sprintf(`
scrape_configs: [{job_name: web, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]
remote_write: [{url: %q, queue_config: {batch_send_deadline: 200ms, max_samples_per_send: 5, min_shards: 3}}]
`, app.host, server.URL+"/api/v1/write"))
	app.run(t, server, "web")

	response, err := http.Get(prometheus + "/api/v1/query?query=http_client_request_duration_seconds_count[1h]")
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	counts := ipcCounts(harness.Pipe(t, answer, "map", "--format", "json", "-").Map(t))
	delete(counts, "web>probe")
	assert.Equal(t, map[string]string{"web>cart": "54/3"}, counts)
}

func TestScraping(t *testing.T) {
	t.Parallel()
	plain := startScrapedApp(t, "")
	labelled := startScrapedApp(t, `job="own",`)
	server := harness.Serve(t, "--scrape-interval", "250ms", "--scrape", "http://"+plain.host+"/metrics#job=web",
		"--scrape", "http://"+labelled.host+"/metrics#job=web")
	plain.run(t, server, "web")
	labelled.run(t, server, "own")
	assert.Equal(t, "54/3", ipcCounts(server.Map())["web>cart"])
}

func TestAStreamResumesAfterItsLastDurableEvent(t *testing.T) {
	t.Parallel()
	var available atomic.Int64
	var resumed atomic.Value
	began := time.Now().Add(-time.Hour)
	stream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		resumed.Store(in.Header.Get("Last-Event-ID"))
		last, _ := strconv.ParseInt(in.Header.Get("Last-Event-ID"), 10, 64)
		w.Header().Set("Content-Type", "text/event-stream")
		// It repeats an event, as a careless sender may, and breaks off within one.
		for id := max(last, 1); id <= available.Load(); id++ {
			fmt.Fprintf(w, "id: %d\ndata: {\"time\":%d,\"temporality\":\"delta\",\"labels\":{\"nf.app\":\"web\"},\n", id, began.Unix()+60*id)
			fmt.Fprint(w, `data: "metrics":[{"name":"ipc.client.call","labels":{"ipc.server.app":"cart"},"value":10}]}`+"\n\n")
		}
		fmt.Fprint(w, "id: 999\ndata: {")
	}))
	t.Cleanup(stream.Close)
	available.Store(7)
	server := harness.Serve(t, "--sse", stream.URL)
	awaitIPC(t, server, map[string]string{"web>cart": "70/0"})

	server.Kill()
	available.Store(0)
	resumed.Store("no request")
	server.Start()
	require.Eventually(t, func() bool { return resumed.Load() != "no request" }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, "7", resumed.Load())
	available.Store(12)
	awaitIPC(t, server, map[string]string{"web>cart": "120/0"})
}

func TestOpenTelemetryMetrics(t *testing.T) {
	t.Parallel()
	grpcAddress := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	server := harness.Serve(t, "--otlp-grpc-listen", grpcAddress)
	ctx := t.Context()
	overHTTP, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpoint(strings.TrimPrefix(server.URL, "http://")), otlpmetrichttp.WithInsecure(),
		otlpmetrichttp.WithCompression(otlpmetrichttp.GzipCompression))
	require.NoError(t, err)
	overGRPC, err := otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpoint(grpcAddress), otlpmetricgrpc.WithInsecure(),
		otlpmetricgrpc.WithTemporalitySelector(sdk.DeltaTemporalitySelector),
		otlpmetricgrpc.WithAggregationSelector(func(sdk.InstrumentKind) sdk.Aggregation {
			return sdk.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20}
		}))
	require.NoError(t, err)

	for service, exporter := range map[string]sdk.Exporter{"cumulative": overHTTP, "delta": overGRPC} {
		provider := sdk.NewMeterProvider(sdk.WithReader(sdk.NewPeriodicReader(exporter)), sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", service))))
		durations, err := provider.Meter("test").Float64Histogram("http.client.request.duration", metric.WithExplicitBucketBoundaries(0.04, 0.06))
		require.NoError(t, err)
		for _, status := range []int{200, 500, 200} {
			for range 10 {
				durations.Record(ctx, 0.05, metric.WithAttributes(attribute.String("server.address", "cart"), attribute.Int("http.response.status_code", status)))
			}
			require.NoError(t, provider.ForceFlush(ctx))
		}
		require.NoError(t, provider.Shutdown(ctx))
	}
	m := server.Map()
	require.Equal(t, map[string]string{"cumulative>cart": "30/10", "delta>cart": "30/10"}, ipcCounts(m))
	for _, e := range m.Edges {
		assert.InEpsilon(t, 50, e.IPC.Latency.P50, 0.1, e.Source)
	}
}
