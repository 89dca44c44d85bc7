package history_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/test/harness"
)

func (s *sampleServer) reviewReceipts() {
	member := upload.Member{Env: s.Pipeline().Env, Source: s.Pipeline().Source}
	require.NoError(s.t, upload.NewReceiver(member, upload.Limits{}).Review(s.t.Context()))
}

func TestAFileIsForgottenWithItsRecords(t *testing.T) {
	t.Parallel()
	then := time.Now().Add(-40 * day)
	file := recordsFrom(then.Add(-time.Hour), 100)
	clock := clockAt(then)
	config := server.Config{DataDir: t.TempDir(), Now: clock.now, History: policyOf(t, "30d")}
	s := serveInProcess(t, config)
	s.post("/v1/ingest", "", file)
	for range 40 {
		clock.advance(day)
		require.NoError(t, s.Pipeline().Env.History.Refresh(t.Context()))
	}
	s.reviewReceipts()
	require.NoError(t, s.Drain())

	later := harness.NewServer(t, "--data", config.DataDir)
	later.Prepare = withoutRetention
	later.Start()
	sent := harness.Run(t, "ingest", harness.File(t, "flows.jsonl", file), "--server", later.URL)
	assert.Contains(t, sent.Stderr, "100 too_old")
	assert.NotContains(t, sent.Stderr, "had already")
}
