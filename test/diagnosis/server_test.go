package diagnosis_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	patience = 2 * time.Minute
	owners   = "service,owner,tier\nweb,shop,1\napi,core,2\n"
	// At the onset, api begins to call ledger, which is slow, and the route /pay of admin begins to fail.
	onset, end = 12 * time.Minute, 14 * time.Minute
)

func at(after time.Duration) string { return fmt.Sprint(tracetest.Epoch().Add(after).Unix()) }

func shopSpans() []byte {
	var spans []tracetest.Span
	for i := range uint64(end / time.Second) {
		start := time.Duration(i) * time.Second
		took := time.Duration(5+i%7) * time.Millisecond
		add := func(id, parent uint64, service string, kind traces.Kind, took time.Duration, attributes ...string) *tracetest.Span {
			spans = append(spans, tracetest.Span{
				Trace: 1 + i, ID: id, Parent: parent, Service: service, Name: "/pay", Kind: kind, At: start, Duration: took, Attributes: attributes,
			})
			return &spans[len(spans)-1]
		}
		if start >= onset-time.Minute {
			if start >= onset {
				took += time.Second
			}
			add(4, 3, "api", traces.Client, took, "peer.service", "ledger")
		}
		add(3, 2, "api", traces.Server, took+time.Millisecond)
		add(2, 1, "web", traces.Client, took+2*time.Millisecond)
		add(1, 0, "web", traces.Server, took+3*time.Millisecond)
		add(5, 0, "admin", traces.Server, time.Millisecond).Failed = start >= onset
	}
	return tracetest.Request(spans...)
}

func serveShop(t *testing.T, args ...string) (server *harness.Server, flags []string) {
	server = harness.Serve(t, append(args, "--inventory", harness.File(t, "owners.csv", owners))...)
	post := func(path string, body []byte) {
		require.Eventually(t, func() bool { // a cluster may refuse while its members change
			answer, err := server.Try(http.MethodPost, path, http.Header{"Content-Type": {"application/x-protobuf"}}, body)
			return err == nil && answer.Status == http.StatusOK
		}, patience, 50*time.Millisecond, path)
	}
	post("/v1/traces", shopSpans())
	post("/v1/ingest/settle", nil)
	return server, []string{"--server", server.URL, "--from", at(onset - time.Minute), "--to", at(end)}
}

func signsOf(found *servicemap.Diagnosis) (signs []string) {
	for _, cause := range found.Causes {
		signs = append(signs, fmt.Sprint(cause.ID, " ", cause.Sign, " ", cause.Explains))
	}
	return signs
}

func TestAServerAndAFileGiveOneDiagnosis(t *testing.T) {
	server, flags := serveShop(t)
	found := diagnose(t, flags...)
	require.Equal(t, []string{"admin errors []", "ledger slow [web api]"}, signsOf(&found))
	ledger := found.Causes[1]
	assert.Equal(t, tracetest.Epoch().Add(onset), ledger.Since)
	assert.Len(t, ledger.ExampleTraces, 3)
	require.Len(t, ledger.Changes, 1)
	assert.Equal(t, "began to call ledger", ledger.Changes[0].Text)

	ofFile := diagnose(t, "--input", harness.File(t, "spans.otlp", shopSpans()))
	assert.Equal(t, found.Causes[1].Symptom, ofFile.Causes[1].Symptom)
	assert.Equal(t, signsOf(&found), signsOf(&ofFile))

	assert.Equal(t, []string{"ledger slow [web api]"}, signsOf(new(diagnose(t, append(flags, "web")...))))
	assert.Equal(t, servicemap.Normal, diagnose(t, "--server", server.URL, "--to", at(onset-2*time.Minute)).State)
	assert.Equal(t, servicemap.Unknown, diagnose(t, "--server", server.URL).State)
	assert.Contains(t, harness.Run(t, append([]string{"diagnose"}, flags...)...).Stdout, "Incident: admin is failing; ledger is slow.")
}

func TestAClusterGivesItToo(t *testing.T) {
	cluster := []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL, "--cluster-ttl", "1h"}
	harness.Serve(t, cluster...)
	server, flags := serveShop(t, cluster...)
	require.Eventually(t, func() bool { return server.Metric("svcmap_cluster_members") == 2 }, patience, 50*time.Millisecond)
	var found servicemap.Diagnosis
	require.Eventually(t, func() bool { // it is partial while actors move
		found = diagnose(t, flags...)
		return found.Partial == nil
	}, patience, 50*time.Millisecond)
	assert.Equal(t, []string{"admin errors []", "ledger slow [web api]"}, signsOf(&found))
}

func TestOtherQuestionsUseTheSameHealth(t *testing.T) {
	server, flags := serveShop(t)
	var unhealthy servicemap.UnhealthyDependencies
	require.NoError(t, json.Unmarshal([]byte(harness.Run(t, append(flags, "unhealthy", "web", "--format=json")...).Stdout), &unhealthy))
	require.NotNil(t, unhealthy.Deepest)
	assert.Equal(t, "ledger", unhealthy.Deepest.ID)
	assert.Equal(t, servicemap.SignSlow, unhealthy.Deepest.Trouble.Sign)

	var admin servicemap.Service
	require.NoError(t, json.Unmarshal([]byte(harness.Run(t, append(flags, "service", "admin", "--format=json")...).Stdout), &admin))
	require.NotNil(t, admin.Node.CallHealth, "nobody is seen to call it")
	assert.Equal(t, servicemap.Unhealthy, admin.Node.CallHealth.Status)

	gate := func(from, to time.Duration) harness.Result {
		return harness.Run(t, "diff", "--server", server.URL, "--fail-on=unhealthy", "--from", at(from), "--to", at(to))
	}
	assert.Zero(t, gate(6*time.Minute, 9*time.Minute).Status)
	failed := gate(onset, end)
	assert.Equal(t, 1, failed.Status)
	assert.Contains(t, failed.Stderr, "admin: 100% of its requests")
}

func TestWrongQuestionsAreNamed(t *testing.T) {
	server, _ := serveShop(t)
	for message, args := range map[string][]string{
		"is not before":       {"--from=-1m", "--to=-5m"},
		"more than 24 hours":  {"--from=-2d"},
		"lies within":         {"--from=-10m", "--before-from=-5m", "--before-to=-2m"},
		"is not a time":       {"--before-to=soon"},
		"accepts between 0 a": {"web", "api"},
	} {
		result := harness.Run(t, append([]string{"diagnose", "--server", server.URL}, args...)...)
		assert.Equal(t, 2, result.Status, message)
		assert.Contains(t, result.Stderr, message)
	}
	misspelt := harness.Run(t, "diagnose", "apii", "--server", server.URL)
	assert.Equal(t, 1, misspelt.Status)
	assert.Contains(t, misspelt.Stderr, "did you mean api?")
}
