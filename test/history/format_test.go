package history_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/sinks/engines"
	"github.com/svcmap/svcmap/test/harness"
)

var writeSample = flag.Bool("write-sample", false, "write the sample store of the current format version, which must not be released yet")

// A sample is a zip of a data folder, the inventory, a request that it has taken, and what it answered.
const (
	dataFolder, inventoryFile, requestFile, answersFile = "data", "inventory.csv", "request.log", "answers.json"
	requestKey                                          = "sample"
)

// sampleNow is when the samples are written and read.
var sampleNow = newYear.Add(40*day + time.Hour)

// sampleTimes have traffic of which only hours are kept, that is cold, that is compacted, and that is not yet.
func sampleTimes() []time.Time {
	return []time.Time{newYear.Add(70 * time.Minute), sampleNow.Add(-5 * day), sampleNow.Add(-day), sampleNow.Add(-20 * time.Minute)}
}

type sampleServer struct {
	*server.Server
	t      *testing.T
	client *client.Client
}

func serveSample(t *testing.T, folder string, now func() time.Time) *sampleServer {
	policy := rollup.DefaultPolicy()
	policy.ColdAfter = rollup.Age(3 * day)
	return serveInProcess(t, server.Config{
		DataDir: filepath.Join(folder, dataFolder), Now: now, History: policy,
		Enrich: live.Config{Files: []string{filepath.Join(folder, inventoryFile)}},
	})
}

func serveInProcess(t *testing.T, config server.Config) *sampleServer {
	s := &sampleServer{t: t}
	config.Listen = "127.0.0.1:0"
	var err error
	s.Server, err = server.New(config)
	require.NoError(t, err)
	require.NoError(t, s.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, s.Drain()) })
	s.client, err = client.New(s.URL(), "", "")
	require.NoError(t, err)
	return s
}

func (s *sampleServer) post(path, key string, body []byte) {
	header := http.Header{"Idempotency-Key": {key}, "Content-Type": {"application/json"}}
	require.NoError(s.t, s.client.Do(s.t.Context(), http.MethodPost, path, nil, header, bytes.NewReader(body), new(any)))
	require.NoError(s.t, s.Pipeline().Settle(s.t.Context()))
}

func (s *sampleServer) get(address string, into any) {
	parsed, err := url.Parse(address)
	require.NoError(s.t, err)
	require.NoError(s.t, s.client.Do(s.t.Context(), http.MethodGet, parsed.Path, parsed.Query(), nil, nil, into))
}

func around(at time.Time) string {
	return fmt.Sprintf("from=%d&to=%d", at.Unix(), at.Add(10*time.Minute).Unix())
}

// Every format version that was released must open whole in every later build.
func TestEveryFormatVersionOpens(t *testing.T) {
	for version := 1; version <= engines.FormatVersion; version++ {
		path := fmt.Sprintf("testdata/format-%d.zip", version)
		if *writeSample && version == engines.FormatVersion {
			makeSample(t, path)
		}
		t.Run(fmt.Sprint(version), func(t *testing.T) { checkSample(t, unzip(t, path)) })
	}
}

func unzip(t *testing.T, path string) (folder string) {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	folder = t.TempDir()
	require.NoError(t, os.CopyFS(folder, archive))
	return folder
}

func checkSample(t *testing.T, folder string) {
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		return content
	}
	var answers map[string]any
	require.NoError(t, json.Unmarshal(read(answersFile), &answers))
	s := serveSample(t, folder, clockAt(sampleNow).now)
	s.post("/v1/ingest", requestKey, read(requestFile)) // its key is stored, so it adds nothing
	for address, want := range answers {
		var got any
		s.get(address, &got)
		requireAllOf(t, want, got, address)
	}

	// The request's windows are cold, so their totals must be read back for it to count a second time.
	var before, after servicemap.Map
	s.get("/v1/graph?layers=network&"+around(sampleTimes()[1]), &before)
	s.post("/v1/ingest", "another", read(requestFile))
	s.get("/v1/graph?layers=network&"+around(sampleTimes()[1]), &after)
	require.Len(t, after.Edges, len(before.Edges))
	for i, edge := range before.Edges {
		assert.InEpsilon(t, 2*edge.Network.Bytes, after.Edges[i].Network.Bytes, 1e-3)
	}
}

// requireAllOf lets later builds add fields.
func requireAllOf(t *testing.T, want, got any, where string) {
	switch want := want.(type) {
	case map[string]any:
		require.IsType(t, want, got, where)
		for key, value := range want {
			requireAllOf(t, value, got.(map[string]any)[key], where+" "+key)
		}
	case []any:
		require.Len(t, got, len(want), where)
		for i, value := range want {
			requireAllOf(t, value, got.([]any)[i], fmt.Sprint(where, " ", i))
		}
	default:
		require.Equal(t, want, got, where)
	}
}

func makeSample(t *testing.T, path string) {
	folder := t.TempDir()
	shop := simulator.NewShop(newYear)
	clock := clockAt(sampleNow.Add(-2 * day))
	write := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	write(inventoryFile, harness.Bytes(t, func(w io.Writer) error { return shop.WriteInventory(w, newYear) }))
	s := serveSample(t, folder, clock.now)
	tidyUntil := func(end time.Time) {
		for _, at := range []time.Time{clock.now().Add(2 * time.Minute), end.Add(-3 * time.Minute), end} {
			clock.unix.Store(at.Unix())
			require.NoError(t, s.Pipeline().Tidy(t.Context()))
		}
	}
	addresses := []string{"/v1/graph?from=0", "/v1/history?source=checkout&target=payments&from=0", "/v1/services/checkout?from=0", "/v1/markers?from=0"}
	for i, at := range sampleTimes() {
		if i >= 2 {
			tidyUntil(sampleNow.Add(time.Duration(i-3) * 10 * time.Minute))
		}
		log := harness.Bytes(t, func(w io.Writer) error { return shop.Log(at, at.Add(2*time.Minute)).Write(w, simulator.AWS) })
		key := ""
		if i == 1 {
			key = requestKey
			write(requestFile, log)
		}
		s.post("/v1/ingest", key, log)
		s.post("/v1/ingest", "", harness.Bytes(t, shop.Traces(at, at.Add(2*time.Minute)).Write))
		for _, scrape := range []time.Time{at, at.Add(time.Minute)} {
			s.post("/v1/ingest", "", harness.Bytes(t, func(w io.Writer) error { return shop.WriteMetrics(w, scrape) }))
		}
		addresses = append(addresses, "/v1/graph?"+around(at))
	}
	s.post("/v1/markers", "", []byte(`{"service": "checkout", "text": "v2"}`))
	require.NoError(t, spans.WriteArchive(t.Context(), s.Pipeline().Env, true))
	answers := map[string]any{}
	for _, address := range addresses {
		var answer map[string]any
		s.get(address, &answer)
		delete(answer, "freshness")
		delete(answer, "notes")
		answers[address] = answer
	}
	encoded, err := json.Marshal(answers)
	require.NoError(t, err)
	write(answersFile, encoded)
	require.NoError(t, s.Drain())

	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	require.NoError(t, writer.AddFS(os.DirFS(folder)))
	require.NoError(t, writer.Close())
	require.NoError(t, os.WriteFile(path, archive.Bytes(), 0o644))
}

// The sample was last touched long ago, so a server that is told to trust the real clock lets its detail expire.
func TestTheBinaryWidensARangeToWhatIsKept(t *testing.T) {
	folder := unzip(t, fmt.Sprintf("testdata/format-%d.zip", engines.FormatVersion))
	s := harness.Serve(t, "--data", filepath.Join(folder, dataFolder), "--retention", "forever", "--retention", "5m=14d,1h=92d")
	require.Zero(t, harness.Run(t, "store", "retention", "--trust-clock", "--yes", "--server", s.URL).Status)
	at := sampleTimes()[2]
	var answer harness.Result
	require.Eventually(t, func() bool {
		answer = harness.Run(t, "callers", "payments", "--server", s.URL, "--from", fmt.Sprint(at.Unix()), "--to", fmt.Sprint(at.Unix()+600), "--format", "json")
		return strings.Contains(answer.Stdout, "Only whole days are kept")
	}, time.Minute, 200*time.Millisecond)
	got := answer.Map(t)
	assert.Equal(t, []time.Time{at.Truncate(day), at.Truncate(day).Add(day)}, []time.Time{got.From, got.To})
	assert.NotEmpty(t, got.Edges)
}
