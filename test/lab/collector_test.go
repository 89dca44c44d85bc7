//go:build linux

package lab_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// Each exporter has only the settings that say where to send. The Collector's own metrics would take a fixed port.
const collectorConfiguration = `
receivers: {otlp: {protocols: {http: {endpoint: "RECEIVER"}}}}
exporters:
  otlp_http: {endpoint: "HTTP"}
  otlp_grpc: {endpoint: "GRPC", tls: {insecure: true}}
  kafka: {brokers: ["BROKER"]}
  file: {path: "FOLDER/json/all"}
  file/proto: {path: "FOLDER/proto", format: proto}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    traces: {receivers: [otlp], exporters: [otlp_http, otlp_grpc, kafka, file, file/proto]}
    metrics: {receivers: [otlp], exporters: [otlp_http, otlp_grpc, kafka, file, file/proto]}
    logs: {receivers: [otlp], exporters: [kafka, file, file/proto]}
`

func buildCollector(t *testing.T) string {
	built := filepath.Join(harness.Root(), ".tools", "test", "collector")
	build := exec.Command("go", "build", "-o", built, ".")
	build.Dir = filepath.Join(harness.Root(), "test", "lab", "collector")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return built
}

// startInstrumented starts a program with Node's stock instrumentation, and returns once it serves.
func startInstrumented(t *testing.T, name, collector string, args ...string) *testenv.Process {
	cmd := exec.Command(testenv.Require(t, "node"), "--require", "@opentelemetry/auto-instrumentations-node/register", "pair.js")
	cmd.Args = append(cmd.Args, args...)
	cmd.Dir = filepath.Join(harness.Root(), "test", "lab", "node")
	cmd.Env = []string{
		"OTEL_SERVICE_NAME=" + name, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + collector,
		"OTEL_METRIC_EXPORT_INTERVAL=1000", "OTEL_METRIC_EXPORT_TIMEOUT=1000", "OTEL_BSP_SCHEDULE_DELAY=200",
		"OTEL_NODE_RESOURCE_DETECTORS=env,host,process", // so that nothing looks for a cloud's metadata
	}
	program := testenv.StartProcess(t, cmd)
	testenv.Await(t, func() bool { return strings.Contains(program.Output(), "ready") }, program)
	return program
}

func TestARealCollectorFeedsTheMapByEachExporter(t *testing.T) {
	address := func() string { return fmt.Sprint("127.0.0.1:", testenv.FreePort(t)) }
	receiver := address()
	grpc := address()
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(folder+"/json", 0o700))
	broker := testenv.StartKafka(t, kfake.SeedTopics(1, "otlp_spans", "otlp_metrics", "otlp_logs"))
	topic := func(name string) string { return "--kafka=kafka://" + broker.Address + "/otlp_" + name }
	servers := map[string]*harness.Server{
		"HTTP": harness.Serve(t), "gRPC": harness.Serve(t, "--otlp-grpc-listen", grpc),
		"Kafka": harness.Serve(t, topic("spans"), topic("metrics"), topic("logs")), "a followed file": harness.Serve(t, "--follow", folder+"/json"),
	}
	configuration := strings.NewReplacer("RECEIVER", receiver, "HTTP", servers["HTTP"].URL, "GRPC", grpc, "BROKER", broker.Address, "FOLDER", folder).
		Replace(collectorConfiguration)
	collector := testenv.StartProcess(t, exec.Command(buildCollector(t), "--config", harness.File(t, "collector.yaml", configuration)))
	testenv.Await(t, func() bool { return strings.Contains(collector.Output(), "Everything is ready") }, collector)

	_, port, _ := net.SplitHostPort(address())
	startInstrumented(t, "cart", receiver, "serve", port)
	startInstrumented(t, "web", receiver, "call", port)

	counts := func(m *servicemap.Map) (all []string) {
		for _, e := range m.Edges {
			if e.Trace != nil || e.Target == "cart" {
				all = append(all, fmt.Sprint(e.Source, " > ", e.Target, " ", briefly(e.Trace), " ", briefly(e.IPC)))
			}
		}
		return all
	}
	want := []string{"web > cart 10/2 10/2"}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for name, server := range servers {
			assert.Equal(c, want, counts(server.Map()), name)
		}
		for _, file := range []string{"json/all", "proto"} {
			result := harness.Run(t, "map", "--format=json", filepath.Join(folder, file))
			require.Zero(c, result.Status, result.Stderr)
			assert.Equal(c, want, counts(result.Map(t)), file)
			assert.Regexp(c, `\d logs`, result.Stderr, file)
			assert.NotContains(c, result.Stderr, "malformed", file)
		}
	}, 2*time.Minute, 500*time.Millisecond)
}

func briefly(calls *servicemap.Calls) string {
	if calls == nil {
		return "none"
	}
	return fmt.Sprint(calls.Requests, "/", calls.Errors)
}
