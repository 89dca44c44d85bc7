package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestTheColdTierOnS3(t *testing.T) {
	t.Parallel()
	duckdb := testenv.Require(t, "duckdb")
	bucket := testenv.StartSeaweed(t)
	start := time.Now().Add(-72 * time.Hour).Truncate(24 * time.Hour).Add(time.Hour)
	fleet, err := simulator.Generate(simulator.Config{
		Seed: 3, Services: 60, AddressesPerService: 2, Edges: 200, Connections: 3000, Start: start, Duration: time.Hour, Mix: simulator.Mix{OneBackend: 0.2},
	})
	require.NoError(t, err)
	lines := slices.Collect(strings.Lines(string(harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, 1) }))))
	inventory := harness.File(t, "inventory.csv", harness.Bytes(t, fleet.WriteInventory))
	s := harness.Serve(t, "--inventory", inventory, "--compact-after", "1s", "--cold-after", "1d",
		"--blobs", bucket.URL("history"), "--blobs-access-key", bucket.AccessKey, "--blobs-secret-key", bucket.SecretKey)
	// The ends fall within hours, so the five-minute blocks are read.
	part := func() *servicemap.Map {
		from := start.Add(10 * time.Minute).Unix()
		return harness.Run(t, "graph", "--server", s.URL, "--from", fmt.Sprint(from), "--to", fmt.Sprint(from+1800), "--format", "json").Map(t)
	}
	handOffs := func() float64 { return s.Metric(`svcmap_round_phase_seconds_count\{phase="hand_off"\}`) }

	// The second half is late for windows that are cold.
	for half := range slices.Chunk(lines[1:], len(lines)/2+1) {
		before := handOffs()
		s.OK(http.MethodPost, "/v1/ingest?wait=true", []byte(lines[0]+strings.Join(half, "")))
		hot := part()
		require.Eventually(t, func() bool { return handOffs() > before+2 }, time.Minute, 5*time.Millisecond)
		s.Kill()
		s.Start()
		s.OK(http.MethodPost, "/v1/ingest/settle", nil)
		require.Eventually(t, func() bool { return s.Metric("svcmap_cooling_periods") == 0 }, 2*time.Minute, 100*time.Millisecond)
		s.Stop()
		s.Start()
		assert.Equal(t, hot.Edges, part().Edges)
	}
	require.NoError(t, fleet.Truth().Check(s.Map()))
	assert.Zero(t, harness.Run(t, "store", "verify", "--server", s.URL).Status)

	folder := t.TempDir()
	for object := range bucket.Client.ListObjects(t.Context(), bucket.Bucket, minio.ListObjectsOptions{Prefix: "history/", Recursive: true}) {
		require.NoError(t, bucket.Client.FGetObject(t.Context(), bucket.Bucket, object.Key, filepath.Join(folder, object.Key), minio.GetObjectOptions{}))
	}
	output, err := exec.Command(duckdb, "-list", "-noheader", "-c", `
		SELECT caller, callee, greatest(sum(caller_bytes), sum(callee_bytes)) FROM '`+folder+`/history/cold/network/traffic/*/*/*.parquet'
		WHERE role IN ('direct', 'joined') AND vantage = 0 GROUP BY ALL;
		SELECT count(*) > 0 FROM '`+folder+`/history/cold/network/blocks/*/*/*.parquet' WHERE date = '`+start.UTC().Format(time.DateOnly)+`'`).CombinedOutput()
	require.NoError(t, err, string(output))
	want := []string{"true"}
	for _, edge := range s.Map().Edges {
		want = append(want, fmt.Sprintf("%s|%s|%d", edge.Source, edge.Target, edge.Network.Bytes))
	}
	assert.ElementsMatch(t, want, strings.Fields(string(output)))
}

func TestWhatIsTooOldToKeepIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.NewServer(t)
	s.Prepare = func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "SVCMAP_RETENTION=") }
	s.Start()
	const retention, day = 397 * 24 * time.Hour, 24 * time.Hour
	kept := time.Now().Add(-retention + day)
	old := time.Now().Add(-retention - 3*day)
	flow := func(at time.Time) string {
		return strings.ReplaceAll(exchange("eni-1", "10.0.0.1", "10.0.0.2", 40000, 443), "1767261600 1767261620", fmt.Sprint(at.Unix(), at.Unix()))
	}
	assert.Contains(t, s.OK(http.MethodPost, "/v1/ingest", []byte(flow(kept)+flow(old))), `"accepted":2,"skipped":{"too_old":2}`)
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [443] 1000"}, edges(s.Map()))

	shop := simulator.NewShop(old)
	for _, write := range []func(io.Writer) error{shop.Traces(old, old.Add(time.Hour)).Write, func(w io.Writer) error { return shop.WriteMetrics(w, old) }} {
		answer, err := s.Try(http.MethodPost, "/v1/ingest", nil, harness.Bytes(t, write))
		require.NoError(t, err)
		assert.Equal(t, http.StatusBadRequest, answer.Status)
		assert.Contains(t, answer.Body, "too_old")
	}
	assert.Contains(t, harness.Run(t, "store", "status", "--server", s.URL).Stdout, "397d")
}
