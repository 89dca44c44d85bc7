package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// keepForever lets a server take inputs with a fixed date, whatever today's is.
const keepForever = "--retention=forever"

func tracedCounts(m *servicemap.Map) map[string]uint64 {
	calls := map[string]uint64{}
	for _, edge := range m.Edges {
		calls[edge.Source+">"+edge.Target] = edge.Trace.Requests
	}
	return calls
}

func TestTraceSamples(t *testing.T) {
	// The samples' tables leave out the peers that only a URL names.
	namedByURL := map[string]map[string]uint64{
		"smartthings-oauth-authorization.json.edges.tsv": {"pusher>archiver.st.internal": 1},
		"hermes-async-bare.json.edges.tsv":               {"hermes>server-mock": 4},
	}
	for _, folder := range []string{"otlp", "zipkin", "jaeger"} {
		tables, err := filepath.Glob(filepath.Join(harness.Sample(t, folder), "*.edges.tsv"))
		require.NoError(t, err)
		require.NotEmpty(t, tables)
		for _, table := range tables {
			text, err := os.ReadFile(table)
			require.NoError(t, err)
			want := map[string]uint64{}
			maps.Copy(want, namedByURL[filepath.Base(table)])
			for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
				cells := strings.Split(line, "\t")
				want[cells[0]+">"+cells[1]], err = strconv.ParseUint(cells[2], 10, 64)
				require.NoError(t, err)
			}
			m := mapJSON(t, strings.TrimSuffix(table, ".edges.tsv"))
			assert.Equal(t, want, tracedCounts(m), table)
			assert.Empty(t, m.Records.Skipped, table)
		}
	}
}

// scatteredSpans returns requests that each hold some spans of every trace, and the true edges.
func scatteredSpans(traces, requests int) (bodies [][]byte, truth map[string]uint64) {
	fleet := tracetest.NewFleet(1, 12)
	spans := make([][]tracetest.Span, requests)
	for trace := range traces {
		for i, span := range fleet.Trace(time.Duration(trace)*time.Second - time.Minute) {
			spans[(trace+i)%requests] = append(spans[(trace+i)%requests], span)
		}
	}
	for _, some := range spans {
		bodies = append(bodies, tracetest.Request(some...))
	}
	return bodies, fleet.Truth
}

func postSpans(server *harness.Server, body []byte) bool {
	answer, err := server.Try(http.MethodPost, "/v1/traces", http.Header{"Content-Type": {"application/x-protobuf"}}, body)
	return err == nil && answer.Status == http.StatusOK
}

func TestSpansOfATraceComeByEveryWayIn(t *testing.T) {
	bodies, truth := scatteredSpans(100, 4)
	assert.Equal(t, truth, tracedCounts(mapJSON(t, harness.File(t, "a.gz", harness.Gzip(t, slices.Concat(bodies[:2]...))), harness.File(t, "b", slices.Concat(bodies[1:]...)))))

	broker := testenv.StartKafka(t, kfake.SeedTopics(1, "spans"))
	server := harness.Serve(t, "--kafka", "kafka://"+broker.Address+"/spans", keepForever)
	require.True(t, postSpans(server, bodies[0]))
	server.Kill()
	server.Start()
	server.OK(http.MethodPost, "/v1/ingest", bodies[1])
	require.Zero(t, harness.Run(t, "ingest", "--server", server.URL, harness.File(t, "spans.pb", slices.Concat(bodies[:3]...))).Status)
	require.NoError(t, broker.Client().ProduceSync(t.Context(), &kgo.Record{Topic: "spans", Value: bodies[3]}).FirstErr())
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, truth, tracedCounts(server.Map())) }, time.Minute, 100*time.Millisecond)
}

func TestZipkinRouteAndQuestionsAboutTraces(t *testing.T) {
	server := harness.Serve(t)
	at := time.Now().UnixMicro()
	body := fmt.Sprintf(`[{"traceId":"a1","id":"1","kind":"CLIENT","timestamp":%d,"duration":1500,"localEndpoint":{"serviceName":"web"},"tags":{"error":"500"}},
		{"traceId":"a1","id":"1","kind":"SERVER","shared":true,"name":"pay","localEndpoint":{"serviceName":"api"}}]`, at)
	for sent, want := range map[string]int{body: http.StatusAccepted, "[]": http.StatusAccepted, "[": http.StatusBadRequest, `[{"id":"x"}]`: http.StatusBadRequest} {
		answer, err := server.Try(http.MethodPost, "/api/v2/spans", nil, []byte(sent))
		require.NoError(t, err)
		assert.Equal(t, want, answer.Status, answer.Body)
	}
	assert.Equal(t, map[string]uint64{"web>api": 1}, tracedCounts(server.Map()))
	assert.Contains(t, harness.Run(t, "request-paths", "api", "--endpoint", "pay", "--server", server.URL).Stdout, "web -> api (pay)")
	assert.Regexp(t, `0{30}a1 .* 1\.5 +failed +pay`, harness.Run(t, "example-traces", "web", "api", "--server", server.URL).Stdout)
}

func TestDuckDBReadsEachSpanOnce(t *testing.T) {
	duckdb := testenv.Require(t, "duckdb")
	folder := t.TempDir()
	bodies, _ := scatteredSpans(100, 2)
	server := harness.NewServer(t, "--blobs", folder, keepForever)
	for _, body := range [][]byte{bodies[0], slices.Concat(bodies...)} {
		server.Start()
		require.True(t, postSpans(server, body))
		require.Zero(t, server.Stop())
	}
	output, err := exec.Command(duckdb, "-json", "-c", `SELECT count(*) AS spans, count(DISTINCT trace_id) AS traces, count(DISTINCT hour) AS hours,
		count(*) FILTER (kind = 'client' AND peer LIKE 'db-%') AS queries, min(epoch(start))::BIGINT AS first
		FROM read_parquet('`+folder+`/spans/*/*/*.parquet')`).CombinedOutput()
	require.NoError(t, err, string(output))
	var rows []map[string]int64
	require.NoError(t, json.Unmarshal(output, &rows), string(output))
	assert.Equal(t, []map[string]int64{{"spans": 1000, "traces": 100, "hours": 2, "queries": 100, "first": tracetest.Epoch().Unix() - 60}}, rows)
}

func TestAcknowledgedSpansCountOnceThoughAMemberIsKilled(t *testing.T) {
	args := []string{
		"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL,
		"--archive-every", "300ms", keepForever,
	}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...), harness.Serve(t, args...)}
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(members, func(m *harness.Server) bool { return m.Metric("svcmap_cluster_members") != 3 })
	}, time.Minute, 50*time.Millisecond)
	const traces = 1200
	bodies, truth := scatteredSpans(traces, 60)
	for i, body := range bodies {
		if i == len(bodies)/2 {
			members[1].Map() // so that the member has paired some
		}
		if i == 2*len(bodies)/3 {
			go members[0].Kill()
		}
		// A request goes to the next member until one takes it, and every fifth goes twice, as if its answer were lost.
		for turn, wanted := i, 1+max(1-i%5, 0); wanted > 0; turn++ {
			require.Less(t, turn, i+300)
			if postSpans(members[turn%3], body) {
				wanted--
			}
		}
	}
	require.Eventually(t, func() bool {
		answer, err := members[1].Try(http.MethodPost, "/v1/ingest/settle", nil, nil)
		return err == nil && answer.Status == http.StatusOK
	}, 2*time.Minute, 100*time.Millisecond)
	for _, member := range members[1:] {
		assert.Equal(t, truth, tracedCounts(member.Map()))
	}
	var examples servicemap.TraceExamples
	require.NoError(t, json.Unmarshal([]byte(members[2].OK(http.MethodGet, "/v1/example-traces?from=0&source=service-0&target=db-0", nil)), &examples))
	assert.EqualValues(t, truth["service-0>db-0"], examples.Traces)
}
