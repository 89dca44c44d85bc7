//go:build unix

package members_test

import (
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func requireRefused(t *testing.T, consul, store string) {
	t.Helper()
	requireExit(t, "its --store is not the one that the member", memberArgs(consul, store)...)
}

func requireExit(t *testing.T, cause string, args ...string) {
	t.Helper()
	result := harness.Run(t, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	require.Equal(t, 1, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, cause)
}

func succeed(t *testing.T, args ...string) {
	t.Helper()
	result := harness.Run(t, args...)
	require.Zero(t, result.Status, result.Stderr)
}

// clone copies a database that nobody uses, with all that it says about itself.
func clone(t *testing.T, postgres *testenv.Postgres, original string) string {
	name, _, _ := strings.Cut(path.Base(original), "?")
	conn, err := pgx.Connect(t.Context(), postgres.URL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE clone TEMPLATE "+name)
	require.NoError(t, err)
	return strings.Replace(original, "/"+name+"?", "/clone?", 1)
}

func TestOnlyMembersOfTheSameStoreJoin(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t).Address
	postgres := testenv.StartPostgres(t)
	store := postgres.NewDatabase()
	first := harness.Serve(t, memberArgs(consul, store)...)
	send(first, 0)
	requirePackets(t, 1, first)
	require.Zero(t, first.Stop())
	cloned := clone(t, postgres, store)
	first.Start()

	backup := filepath.Join(t.TempDir(), "backup")
	restored := postgres.NewDatabase()
	succeed(t, "store", "backup", backup, "--server", first.URL)
	succeed(t, "store", "restore", backup, "--store", restored)

	check := undisturbed(t, first)
	for _, other := range []string{postgres.NewDatabase(), restored, cloned} {
		requireRefused(t, consul, other)
	}
	requireExit(t, "its --blobs differs", append(memberArgs(consul, store),
		"--blobs", "s3://other?endpoint=http://127.0.0.1:1", "--blobs-access-key", "a", "--blobs-secret-key", "b")...)
	check()

	anotherWay := strings.Replace(store, "127.0.0.1", "localhost", 1) + "&application_name=second"
	second := harness.Serve(t, memberArgs(consul, anotherWay)...)
	awaitSize(t, first, second)
	send(second, 1)
	requirePackets(t, 2, first, second)
}

func TestMembersJoinThroughoutAMigration(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t).Address
	postgres := testenv.StartPostgres(t)
	target := postgres.NewDatabase()
	first := harness.Serve(t, memberArgs(consul, postgres.URL)...)
	send(first, 0)

	succeed(t, "store", "migrate", "start", "--target", target, "--server", first.URL)
	succeed(t, "store", "migrate", "promote", "--server", first.URL)
	second := harness.Serve(t, memberArgs(consul, postgres.URL)...)
	succeed(t, "store", "migrate", "retire", "--server", first.URL)
	third := harness.Serve(t, memberArgs(consul, target)...)
	awaitSize(t, first, second, third)
	send(third, 1)
	requirePackets(t, 2, first, second, third)
}
