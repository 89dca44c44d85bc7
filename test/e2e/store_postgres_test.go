package e2e_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestAClusterWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	fleet := serverFleet(t, 24, 300, 20*time.Minute)
	postgres := testenv.StartPostgres(t)
	// With these, a commit that did not wait for the disk is still only in memory when the server crashes.
	postgres.Exec("ALTER ROLE svcmap SET synchronous_commit = off")
	postgres.Exec("ALTER SYSTEM SET wal_writer_delay = '10s'")
	postgres.Exec("SELECT pg_reload_conf()")
	pooled := postgres.StartPgBouncer()
	first := postgres.NewDatabase()
	second := postgres.NewDatabase()
	third := postgres.NewDatabase()
	args := []string{"--inventory", fleet.inventory, "--store", pooled(postgres.URL)}
	clustered := slices.Concat(args, []string{"--consul", testenv.StartConsul(t).Address, "--cluster-ttl", "30s"})
	members := []*harness.Server{harness.Serve(t, clustered...), harness.Serve(t, clustered...)}
	require.Eventually(t, func() bool {
		return members[0].Metric("svcmap_cluster_members")+members[1].Metric("svcmap_cluster_members") == 4
	}, time.Minute, 50*time.Millisecond)

	half := len(fleet.lines) / 2
	members[0].OK(http.MethodPost, "/v1/ingest", fleet.body(fleet.lines[:half]))
	storeCommand(t, members[0], "migrate", "start", "--target", pooled(first), "--target", pooled(second))
	storeCommand(t, members[1], "migrate", "promote")
	storeCommand(t, members[0], "migrate", "retire")
	assert.Contains(t, storeCommand(t, members[1], "status"), "On disk, PostgreSQL")
	members[1].OK(http.MethodPost, "/v1/ingest", fleet.body(fleet.lines[half:]))
	checkFlows(t, fleet, members[0])

	file := filepath.Join(t.TempDir(), "backup")
	storeCommand(t, members[0], "backup", file)
	members[0].Kill()
	members[1].Kill()
	restore := harness.Run(t, "store", "restore", file, "--store", pooled(third))
	require.Zero(t, restore.Status, restore.Stderr)
	postgres.Restart()
	checkFlows(t, fleet, harness.Serve(t, "--inventory", fleet.inventory, "--store", third))
}

func TestAReadOnlyDatabaseIsReportedAndOutlived(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	server := harness.Serve(t, "--store", postgres.NewDatabase())
	record := func(client string) []byte { return []byte(exchange("eni-1", client, "10.0.0.2", 40000, 443)) }
	server.OK(http.MethodPost, "/v1/ingest?wait=true", record("10.0.0.1"))

	postgres.Exec("ALTER DATABASE svcmap1 SET default_transaction_read_only = on")
	postgres.Restart()
	require.Eventually(t, func() bool {
		answer, err := server.Try(http.MethodPost, "/v1/ingest", keyed(1), record("10.0.0.3"))
		return err == nil && answer.Status == http.StatusServiceUnavailable && strings.Contains(answer.Body, "read-only")
	}, time.Minute, 50*time.Millisecond)
	assert.Contains(t, storeCommand(t, server, "status"), "New records are REFUSED")
	assert.Contains(t, harness.Run(t, "cluster", "status", "--server", server.URL).Stdout, "read-only")
	assert.Contains(t, server.OK(http.MethodGet, "/v1/graph?from=0", nil), "10.0.0.1")

	postgres.Exec("ALTER DATABASE svcmap1 RESET default_transaction_read_only")
	deliver(t, server, 1, record("10.0.0.3"))
	require.Eventually(t, func() bool {
		answer, err := server.Try(http.MethodPost, "/v1/ingest/settle", nil, nil)
		return err == nil && answer.Status == http.StatusOK
	}, time.Minute, 50*time.Millisecond)
	assert.Equal(t, []string{"10.0.0.1 -> 10.0.0.2 [443] 1000", "10.0.0.3 -> 10.0.0.2 [443] 1000"}, edges(server.Map()))
}
