package history_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/admin"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/test/harness"
)

const year = 365 * day

func recordAt(at time.Time) []byte {
	return fmt.Appendf(nil, `{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2","src_port":40000,"dst_port":443,"bytes":100}`+"\n", at.Unix())
}

func policyOf(t *testing.T, settings ...string) rollup.Policy {
	retention, err := rollup.ParseRetention(settings...)
	require.NoError(t, err)
	return rollup.Policy{Retention: retention, CompactAfter: time.Minute}
}

// livedUntil makes a store whose server took a record at each of the times, two days before it last ran.
func livedUntil(t *testing.T, end time.Time, config server.Config, times ...time.Time) (data string) {
	clock := clockAt(end.Add(-2 * day))
	config.DataDir = t.TempDir()
	config.Now = clock.now
	s := serveInProcess(t, config)
	for _, at := range times {
		s.post("/v1/ingest", "", recordAt(at))
	}
	clock.advance(2 * day)
	require.NoError(t, s.Pipeline().Tidy(t.Context()))
	require.NoError(t, s.Pipeline().Env.History.Refresh(t.Context()))
	require.NoError(t, s.Drain())
	return config.DataDir
}

func withoutRetention(cmd *exec.Cmd) {
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "SVCMAP_RETENTION=") })
}

// serveAndTidy starts the binary, and returns once it has had its turn at expiry.
func serveAndTidy(t *testing.T, args ...string) *harness.Server {
	s := harness.NewServer(t, append(args, "--compact-after", "1ms")...)
	s.Prepare = withoutRetention
	s.Start()
	// Maintenance goes on until none is due, so by the second compaction all that was due at the first has been done.
	for n := range 2 {
		s.OK(http.MethodPost, "/v1/ingest?wait=true", recordAt(time.Now().Add(-time.Duration(12+6*n)*time.Hour)))
		require.Eventually(t, func() bool { return s.Metric("svcmap_uncompacted_periods") == 0 }, time.Minute, 20*time.Millisecond)
	}
	return s
}

// detailAt is the length of the range in which the record of a time can be told from others.
func detailAt(t *testing.T, s *harness.Server, at time.Time) time.Duration {
	var answer servicemap.Map
	body := s.OK(http.MethodGet, fmt.Sprintf("/v1/graph?from=%d&to=%d", at.Unix(), at.Unix()+1), nil)
	require.NoError(t, json.Unmarshal([]byte(body), &answer))
	require.Len(t, answer.Edges, 1, body)
	return answer.To.Sub(answer.From)
}

func keptFor(t *testing.T, s *harness.Server, what string) string {
	var status admin.StoreStatus
	require.NoError(t, json.Unmarshal([]byte(s.OK(http.MethodGet, admin.StatusPath, nil)), &status))
	return status.Retention[slices.IndexFunc(status.Retention, func(r admin.StoreRule) bool { return r.Name == what })].Kept
}

func TestOnlyAnExplicitStepShortensTheRetention(t *testing.T) {
	t.Parallel()
	now := time.Now()
	old := now.Add(-2 * year)
	recent := now.Add(-20 * day)
	data := livedUntil(t, now, server.Config{History: policyOf(t, "3y", "5m=30d")}, old, recent)

	for _, flags := range [][]string{nil, {"--retention", "3y"}, {"--retention", "7d"}} {
		s := serveAndTidy(t, append(flags, "--data", data)...)
		assert.Equal(t, day, detailAt(t, s, old), flags)
		assert.Equal(t, 5*time.Minute, detailAt(t, s, recent), flags)
		assert.Equal(t, flags != nil, strings.Contains(s.Log(), "--retention is shorter than the store's"), flags)
		require.Zero(t, s.Stop())
	}

	s := serveAndTidy(t, "--data", data, "--retention", "4y,5m=30d")
	assert.Equal(t, "1464d", keptFor(t, s, "1mo"), "a flag lengthens it")

	asked := harness.Run(t, "store", "retention", "4y", "--server", s.URL)
	assert.Equal(t, 1, asked.Status)
	assert.Regexp(t, `network +5m +30d +14d +`+recent.UTC().Format(time.DateOnly), asked.Stdout)
	assert.Regexp(t, `ipc +5m +30d +14d +nothing yet`, asked.Stdout)
	assert.Contains(t, asked.Stderr, "--yes")
	assert.Equal(t, "30d", keptFor(t, s, "5m"))

	confirmed := harness.Run(t, "store", "retention", "4y", "--yes", "--server", s.URL)
	require.Zero(t, confirmed.Status, confirmed.Stderr)
	require.Eventually(t, func() bool { return strings.Contains(s.Log(), "history has expired") }, time.Minute, 20*time.Millisecond)
	assert.Regexp(t, `history has expired" layer=network what=5m from=\S+ to=\S+ retention=14d`, s.Log())
	assert.Equal(t, time.Hour, detailAt(t, s, recent))
	assert.Equal(t, 2, harness.Run(t, "store", "retention", "a while", "--server", s.URL).Status)
}

// The binary cannot be given a wrong clock, so the store is made two years in the past.
func TestAClockFarAheadDeletesNothing(t *testing.T) {
	t.Parallel()
	then := time.Now().Add(-2 * year)
	record := then.Add(-3 * day)
	data := livedUntil(t, then, server.Config{History: rollup.DefaultPolicy()}, record)

	s := serveAndTidy(t, "--data", data)
	assert.Equal(t, 5*time.Minute, detailAt(t, s, record))
	assert.Contains(t, s.Log(), "the clock is far from the store's last known time")
	assert.Contains(t, harness.Run(t, "store", "status", "--server", s.URL).Stdout, "The clock is in doubt")
	assert.Contains(t, s.OK(http.MethodPost, "/v1/ingest", recordAt(then)), `"accepted":1`, "a sender whose clock is right")
	s.OK(http.MethodPost, "/v1/markers", []byte(`{"text": "under the wrong clock"}`))

	asked := harness.Run(t, "store", "retention", "--trust-clock", "--server", s.URL)
	assert.Equal(t, 1, asked.Status)
	assert.Regexp(t, `network +1mo +397d +397d +`+record.UTC().Format(time.DateOnly), asked.Stdout)
	require.Zero(t, s.Stop())

	// With the clock mended, history ages as usual, also that which was changed under the wrong one.
	clock := clockAt(then.Add(time.Minute))
	mended := serveInProcess(t, server.Config{DataDir: data, History: rollup.DefaultPolicy(), Now: clock.now})
	detail := func() time.Duration {
		for range 3 {
			require.NoError(t, mended.Pipeline().Tidy(t.Context()))
			clock.advance(3 * time.Minute)
		}
		var answer servicemap.Map
		mended.get(fmt.Sprintf("/v1/graph?from=%d&to=%d", then.Unix(), then.Unix()+1), &answer)
		require.Len(t, answer.Edges, 1)
		return answer.To.Sub(answer.From)
	}
	assert.Zero(t, mended.Pipeline().Env.History.Clock().Doubted)
	assert.Equal(t, 5*time.Minute, detail())
	clock.advance(15 * day)
	assert.Equal(t, time.Hour, detail())
}

func TestAnOperatorCanVouchForTheClock(t *testing.T) {
	t.Parallel()
	then := time.Now().Add(-30 * day)
	record := then.Add(-3 * day)
	s := serveAndTidy(t, "--data", livedUntil(t, then, server.Config{History: rollup.DefaultPolicy()}, record))
	require.Equal(t, 5*time.Minute, detailAt(t, s, record))
	require.Zero(t, harness.Run(t, "store", "retention", "--trust-clock", "--yes", "--server", s.URL).Status)
	require.Eventually(t, func() bool { return detailAt(t, s, record) == time.Hour }, time.Minute, 20*time.Millisecond)
}

func TestAPlaceForBlobsThatLacksTheColdTierIsRefused(t *testing.T) {
	t.Parallel()
	now := time.Now()
	folder := t.TempDir()
	record := now.Add(-5 * day)
	config := server.Config{History: rollup.DefaultPolicy(), Blobs: blobs.Bucket{URL: folder}}
	config.History.ColdAfter = rollup.Age(day)
	data := livedUntil(t, now, config, record)

	for _, flags := range [][]string{nil, {"--blobs", t.TempDir()}} {
		refused := harness.Run(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", data}, flags...)...)
		assert.Equal(t, 1, refused.Status)
		assert.Contains(t, refused.Stderr, "the store's files were at "+folder)
	}

	copied := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(copied, os.DirFS(folder)))
	for _, place := range []string{folder, copied} {
		s := harness.Serve(t, "--data", data, "--blobs", place)
		assert.Equal(t, 5*time.Minute, detailAt(t, s, record))
		require.Zero(t, s.Stop())
	}
	assert.Contains(t, harness.Serve(t, "--data", data, "--abandon-blobs").Log(), "abandoning")
}
