package history_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/test/harness"
)

// recordsFrom returns a record for each of some seconds.
func recordsFrom(first time.Time, seconds int) (lines []byte) {
	for second := range seconds {
		lines = append(lines, recordAt(first.Add(time.Duration(second)*time.Second))...)
	}
	return lines
}

// serveAfterPosting starts the binary on a store that took a body at an earlier time, and reviewed it two days later.
func serveAfterPosting(t *testing.T, then time.Time, body []byte) *harness.Server {
	clock := clockAt(then)
	config := server.Config{DataDir: t.TempDir(), Now: clock.now, History: policyOf(t)}
	s := serveInProcess(t, config)
	s.post("/v1/ingest", "", body)
	clock.advance(2 * day)
	s.reviewReceipts()
	require.NoError(t, s.Pipeline().Env.History.Refresh(t.Context()))
	require.NoError(t, s.Drain())
	return harness.Serve(t, "--data", config.DataDir)
}

// countAfterSending returns how many records the map holds once a file has been sent.
func countAfterSending(t *testing.T, s *harness.Server, file []byte) int {
	sent := harness.Run(t, "ingest", harness.File(t, "flows.jsonl", file), "--server", s.URL)
	require.Zero(t, sent.Status, sent.Stderr)
	edges := s.Map().Edges
	require.Len(t, edges, 1)
	return int(edges[0].Network.Bytes / 100)
}

func TestAFileThatPartsFromOneOfDaysAgoCountsItsNewLines(t *testing.T) {
	t.Parallel()
	then := time.Now().Add(-2 * day)
	first := then.Add(-time.Hour)
	s := serveAfterPosting(t, then, recordsFrom(first, 1000))

	parted := slices.Concat(recordsFrom(first, 200), recordsFrom(first.Add(-time.Hour), 3))
	for range 2 {
		assert.Equal(t, 1003, countAfterSending(t, s, parted))
	}
}

func TestRecordsThatWereInTheFutureCountOnceTheirTimeHasCome(t *testing.T) {
	t.Parallel()
	then := time.Now().Add(-2 * day)
	file := slices.Concat(recordsFrom(then.Add(-time.Hour), 5), recordsFrom(then.Add(day), 7))
	s := serveAfterPosting(t, then, file)
	require.EqualValues(t, 500, s.Map().Edges[0].Network.Bytes)

	for range 2 {
		assert.Equal(t, 12, countAfterSending(t, s, file))
	}
}
