package fulldisk

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/sinks/pebblestore"
	"github.com/svcmap/svcmap/test/harness"
)

const reserve = 256 << 20

func record(client string, at time.Time, size int) string {
	return fmt.Sprintf("2 123456789010 eni-1 %s 10.9.0.1 40000 443 6 1 %d %d %[3]d ACCEPT OK\n", client, size, at.Unix())
}

// storeOldHistory backfills a server of its own, which compacts at once.
func storeOldHistory(t *testing.T, data string) {
	earlier, err := server.New(server.Config{
		Listen: "127.0.0.1:0", DataDir: data, History: rollup.Policy{CompactAfter: time.Nanosecond},
	})
	require.NoError(t, err)
	require.NoError(t, earlier.Start(t.Context()))
	var body bytes.Buffer
	random := rand.New(rand.NewPCG(1, 0))
	for n := range 60_000 {
		at := time.Date(2025, 1, 1, 0, n%48*5, 0, 0, time.UTC)
		body.WriteString(record(fmt.Sprintf("10.1.%d.%d", random.IntN(8), random.IntN(250)), at, random.IntN(1<<30)))
	}
	answer, err := http.Post(earlier.URL()+"/v1/ingest", "text/plain", &body)
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	require.Equal(t, http.StatusOK, answer.StatusCode)
	require.NoError(t, earlier.Pipeline().Settle(t.Context()))
	require.NoError(t, earlier.Pipeline().Tidy(t.Context()))
	require.NoError(t, earlier.Drain())
}

// compact leaves only what is live in a stopped store, and returns its size.
func compact(t *testing.T, data string) (size int64) {
	store, err := pebblestore.Open(data, pebblestore.Options{})
	require.NoError(t, err)
	spaces, err := store.Spaces(t.Context())
	require.NoError(t, err)
	for _, space := range spaces {
		require.NoError(t, store.Purge(t.Context(), space))
	}
	require.NoError(t, store.Close())
	tables, err := filepath.Glob(filepath.Join(data, "*.sst"))
	require.NoError(t, err)
	for _, table := range tables {
		info, err := os.Stat(table)
		require.NoError(t, err)
		size += info.Size()
	}
	return size
}

func requireRefusing(t *testing.T, s *harness.Server) {
	t.Helper()
	const reason = "the disk is nearly full"
	line := record("10.2.0.9", time.Now(), 9)
	// The second body is too large to be held in memory.
	for _, body := range []string{line, strings.Repeat(line, 33<<20/len(line))} {
		var answer harness.Answer
		require.Eventually(t, func() bool { // A client that is still sending may lose the answer to a reset.
			var err error
			answer, err = s.Try(http.MethodPost, "/v1/ingest", nil, []byte(body))
			return err == nil
		}, time.Minute, time.Millisecond)
		require.Equal(t, http.StatusServiceUnavailable, answer.Status, answer.Body)
		assert.Contains(t, answer.Body, reason)
		assert.NotEmpty(t, answer.Header.Get("Retry-After"))
	}
	assert.Contains(t, harness.Run(t, "cluster", "status", "--server", s.URL).Stdout, reason)
	assert.Contains(t, harness.Run(t, "store", "status", "--server", s.URL).Stdout, reason)
	assert.Contains(t, s.OK(http.MethodGet, "/readyz", nil), "refuses new records")
	assert.EqualValues(t, 1, s.Metric("svcmap_store_refusing_records"))
	assert.Contains(t, s.OK(http.MethodGet, "/v1/services/10.1.0.1/dependencies?from=0", nil), "10.9.0.1")
}

func awaitLog(t *testing.T, s *harness.Server, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(s.Log(), text) }, time.Minute, 50*time.Millisecond, text)
}

// Most of its time is the two minutes that an expiry waits for queries to end.
func TestAShorterRetentionFreesAFullDisk(t *testing.T) {
	small := newDisk(t, "512m")
	data := filepath.Join(small.path, "data")
	storeOldHistory(t, data)
	s := harness.Serve(t, "--data", data)
	s.OK(http.MethodPost, "/v1/ingest", []byte(record("10.2.0.1", time.Now(), 100)))
	assert.Zero(t, s.Metric("svcmap_store_refusing_records"))

	small.leave(0)
	requireRefusing(t, s)
	awaitLog(t, s, "new records are refused")
	s.Kill()
	small.leave(0)
	s.Start()
	s.OK(http.MethodPost, "/v1/ingest/settle", nil)
	requireRefusing(t, s)
	require.Zero(t, s.Stop())

	// Nothing but the expiry can bring the disk back above the reserve.
	history := compact(t, data)
	t.Logf("the history takes %d bytes", history)
	small.leave(reserve - history/2)
	s.Start()
	shortened := harness.Run(t, "store", "retention", "30d", "--yes", "--server", s.URL)
	require.Zero(t, shortened.Status, shortened.Stderr)
	require.Eventually(t, func() bool {
		answer, err := s.Try(http.MethodPost, "/v1/ingest", nil, []byte(record("10.2.0.2", time.Now(), 200)))
		return err == nil && answer.Status == http.StatusOK
	}, 10*time.Minute, time.Second)
	require.Eventually(t, func() bool {
		return s.Metric(`svcmap_round_phase_seconds_count\{phase="expire"\}`) > 0
	}, time.Minute, 50*time.Millisecond)
	awaitLog(t, s, "new records are accepted again")

	recent := map[string]uint64{}
	for _, edge := range s.Map().Edges {
		if strings.HasPrefix(edge.Source, "10.2.") {
			recent[edge.Source] = edge.Network.Bytes
		}
	}
	assert.Equal(t, map[string]uint64{"10.2.0.1": 100, "10.2.0.2": 200}, recent)
}
