package history_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/test/harness"
)

// keepDays keeps the days of any date, and the windows for as long as by default.
const keepDays = "--retention=forever"

// tracedCalls returns a call from a service to its database in each of some traces.
func tracedCalls(caller string, at time.Duration, first, count uint64) []byte {
	var spans []tracetest.Span
	for trace := first; trace < first+count; trace++ {
		spans = append(spans,
			tracetest.Span{Trace: trace, ID: 1, Service: caller, Kind: traces.Client, At: at},
			tracetest.Span{Trace: trace, ID: 2, Parent: 1, Service: caller + "-db", Kind: traces.Server, At: at})
	}
	return tracetest.Request(spans...)
}

// counterOf returns the samples of some minutes, of a counter that gains 10 in each.
func counterOf(instance string, minutes ...int) (text []byte) {
	const line = `http_client_request_duration_seconds_count{job="web",instance=%q,server_address="cart"} %d %d` + "\n"
	for _, minute := range minutes {
		text = fmt.Appendf(text, line, instance, 1000+10*minute, tracetest.Epoch().Unix()+60*int64(minute))
	}
	return text
}

// figures spells the requests of each edge, with their uncertainty.
func figures(m *servicemap.Map) map[string]string {
	all := map[string]string{}
	for _, e := range m.Edges {
		for layer, seen := range map[string]*servicemap.Calls{"ipc": e.IPC, "trace": e.Trace} {
			if seen != nil {
				all[layer+" "+e.Source+">"+e.Target] = fmt.Sprint(seen.Requests, "±", seen.UncertainRequests)
			}
		}
	}
	return all
}

// expireInputs stores each group of inputs and lets its detail expire, on its own clock. It returns the data folder.
func expireInputs(t *testing.T, groups ...[][]byte) string {
	folder := t.TempDir()
	clock := clockAt(tracetest.Epoch().Add(20 * day))
	policy := rollup.DefaultPolicy()
	var err error
	policy.Retention, err = rollup.ParseRetention("forever")
	require.NoError(t, err)
	s, err := server.New(server.Config{Listen: "127.0.0.1:0", DataDir: folder, Now: clock.now, History: policy})
	require.NoError(t, err)
	require.NoError(t, s.Start(t.Context()))
	defer func() { require.NoError(t, s.Drain()) }()
	for _, inputs := range groups {
		for _, input := range inputs {
			response, err := http.Post(s.URL()+"/v1/ingest", "", bytes.NewReader(input))
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			require.Equal(t, http.StatusOK, response.StatusCode)
		}
		require.NoError(t, s.Pipeline().Settle(t.Context()))
		for _, pause := range []time.Duration{time.Hour, day, time.Hour} {
			clock.advance(pause)
			require.NoError(t, s.Pipeline().Tidy(t.Context()))
		}
	}
	for _, layer := range calls.CallLayers() {
		manifest, err := catalog.Manifest(t.Context(), s.Pipeline().Env.Store, layer)
		require.NoError(t, err)
		for _, entry := range manifest.Within(manifest.Stored()) {
			require.Greater(t, entry.Held, rollup.Windows)
		}
	}
	return folder
}

func TestWhatIsResentAfterItExpiredCountsOnce(t *testing.T) {
	t.Parallel()
	const crowd = 33_000
	folder := expireInputs(t,
		[][]byte{tracedCalls("web", 0, 1, 3), counterOf("a", 0, 1, 2), tracedCalls("busy", 6*time.Hour, 100, crowd)},
		[][]byte{tracedCalls("web", 0, 3, 2), counterOf("a", 1, 2, 3)})
	s := harness.Serve(t, keepDays, "--data", folder)
	want := map[string]string{"trace web>web-db": "4±0", "ipc web>cart": "30±0", "trace busy>busy-db": "33000±0"}
	require.Equal(t, want, figures(s.Map()))

	send := func(inputs ...[]byte) {
		for _, input := range inputs {
			s.OK(http.MethodPost, "/v1/ingest", input)
		}
	}
	send(tracedCalls("web", 0, 1, 4), counterOf("a", 0, 1, 2, 3))
	require.Equal(t, want, figures(s.Map()), "repeats")

	send(tracedCalls("web", 0, 4, 3), counterOf("a", 5), counterOf("b", 0, 1), tracedCalls("new", 6*time.Hour, 10, 2))
	want["trace web>web-db"] = "6±0"
	want["ipc web>cart"] = "60±0"
	want["trace new>new-db"] = "2±0"
	require.Equal(t, want, figures(s.Map()), "a backfill")

	send(tracedCalls("busy", 6*time.Hour, 100, 7))
	want["trace busy>busy-db"] = "33000±7"
	require.Equal(t, want, figures(s.Map()), "too many spans to remember")
	assert.Contains(t, s.OK(http.MethodGet, "/v1/coverage?from=0", nil), `"uncertain_spans":14`)
	assert.Contains(t, harness.Run(t, "graph", "--from=0", "--server", s.URL).Stdout, "±7")
}

func TestWhatFormat1ExpiredIsNotCountedAgain(t *testing.T) {
	t.Parallel()
	folder := unzip(t, "testdata/format-1.zip")
	s := harness.Serve(t, keepDays, "--data", filepath.Join(folder, dataFolder))
	before := s.Map()
	shop := simulator.NewShop(newYear)
	at := sampleTimes()[0]
	s.OK(http.MethodPost, "/v1/ingest", harness.Bytes(t, shop.Traces(at, at.Add(2*time.Minute)).Write))
	for _, scrape := range []time.Time{at, at.Add(time.Minute)} {
		s.OK(http.MethodPost, "/v1/ingest", harness.Bytes(t, func(w io.Writer) error { return shop.WriteMetrics(w, scrape) }))
		s.Map()
	}
	after := s.Map()
	require.Len(t, after.Edges, len(before.Edges))
	var ipcDoubt, traceDoubt uint64
	for i, edge := range after.Edges {
		if edge.IPC != nil {
			assert.Equal(t, before.Edges[i].IPC.Requests, edge.IPC.Requests)
			ipcDoubt += edge.IPC.UncertainRequests
		}
		if edge.Trace != nil {
			assert.Equal(t, before.Edges[i].Trace.Requests, edge.Trace.Requests)
			traceDoubt += edge.Trace.UncertainRequests
		}
	}
	assert.NotZero(t, ipcDoubt)
	assert.NotZero(t, traceDoubt)
}

func TestAnExpiredGapIsNotCountedAgainWhenItIsFilled(t *testing.T) {
	t.Parallel()
	folder := expireInputs(t, [][]byte{counterOf("a", 0, 1, 500, 501)})
	s := harness.Serve(t, keepDays, "--data", folder)
	require.Equal(t, map[string]string{"ipc web>cart": "5010±0"}, figures(s.Map()))
	s.OK(http.MethodPost, "/v1/ingest", counterOf("a", 0, 1, 100, 101, 102, 500, 501))
	assert.Equal(t, map[string]string{"ipc web>cart": "5010±20"}, figures(s.Map()))
}

func TestAnAnswerSaysThatFlowsCameAfterTheirWindowExpired(t *testing.T) {
	t.Parallel()
	const note = "came after the others had expired"
	flowFrom := func(caller string, at time.Duration) []byte {
		const line = "2 1 eni-1 %s 10.0.0.9 50000 443 6 10 1000 %d %[2]d ACCEPT OK\n"
		return fmt.Appendf(nil, line, caller, tracetest.Epoch().Add(at).Unix())
	}
	folder := expireInputs(t, [][]byte{flowFrom("10.0.0.1", 0), flowFrom("10.0.0.1", 2*day)})
	s := harness.Serve(t, keepDays, "--data", folder)
	require.NotContains(t, s.OK(http.MethodGet, "/v1/graph?from=0", nil), note)

	s.OK(http.MethodPost, "/v1/ingest", flowFrom("10.0.0.2", 0))
	require.Len(t, s.Map().Edges, 2)
	s.Kill()
	s.Start()
	assert.Contains(t, s.OK(http.MethodGet, "/v1/graph?from=0", nil), note)
	later := s.OK(http.MethodGet, fmt.Sprint("/v1/graph?from=", tracetest.Epoch().Add(2*day).Unix()), nil)
	assert.Contains(t, later, "10.0.0.1")
	assert.NotContains(t, later, note)
}
