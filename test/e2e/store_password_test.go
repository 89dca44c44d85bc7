package e2e_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/pebblestore"
	"github.com/svcmap/svcmap/sinks/routed"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// atHome gives a server a home folder of its own, and further variables.
func atHome(server *harness.Server, home string, variables ...string) {
	server.Prepare = func(cmd *exec.Cmd) {
		cmd.Env = append(append(cmd.Env, "HOME="+home, "XDG_CONFIG_HOME=", "PGPASSWORD=", "PGPASSFILE="), variables...)
	}
}

// editMapping shows the mapping of a stopped server to edit, and stores what that returns, unless it is nil.
func editMapping(t *testing.T, data string, edit func(stored []byte) []byte) {
	store, err := pebblestore.Open(data, pebblestore.Options{})
	require.NoError(t, err)
	values, err := store.Get(t.Context(), "_store", "mapping", []byte("mapping"))
	require.NoError(t, err)
	if edited := edit(values[0]); edited != nil {
		swap := sinks.Swap("mapping", []byte("mapping"), values[0], edited)
		require.NoError(t, store.Write(t.Context(), "_store", swap))
	}
	require.NoError(t, store.Close())
}

func requireNoPassword(t *testing.T, data, url string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(data, "*"))
	require.NoError(t, err)
	for _, file := range files {
		content, _ := os.ReadFile(file) // One is the folder of blobs.
		require.False(t, bytes.Contains(content, []byte(storePassword)), file)
	}
	editMapping(t, data, func(stored []byte) []byte {
		require.NotContains(t, string(stored), storePassword)
		return nil
	})
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	const findSQL = "SELECT FROM svcmap_entries WHERE position($1 IN value) > 0"
	found, err := conn.Exec(t.Context(), findSQL, []byte(storePassword))
	require.NoError(t, err)
	require.Zero(t, found.RowsAffected())
}

func TestAMigrationStoresNoPassword(t *testing.T) {
	t.Parallel()
	url := withPassword(testenv.StartPostgres(t).NewGuardedDatabase(storePassword)) + "&sslpassword=" + storePassword
	server := harness.NewServer(t)
	data := server.Args[2]
	want := []string{"10.0.0.1 -> 10.0.0.2 [443] 1000"}
	atHome(server, t.TempDir())
	server.Start()
	server.OK(http.MethodPost, "/v1/ingest", []byte(exchange("eni-1", "10.0.0.1", "10.0.0.2", 40000, 443)))
	storeCommand(t, server, "migrate", "start", "--target", url, "--detach")
	server.Kill()
	requireNoPassword(t, data, url)

	// Format 1 stored the URL as it was given.
	editMapping(t, data, func(stored []byte) []byte {
		var mapping routed.Mapping
		require.NoError(t, json.Unmarshal(stored, &mapping))
		mapping.Engines[mapping.Move.To].URLs[0] = url
		edited, err := json.Marshal(mapping)
		require.NoError(t, err)
		return edited
	})
	server.Start()
	storeCommand(t, server, "migrate", "wait")
	storeCommand(t, server, "migrate", "promote")
	storeCommand(t, server, "migrate", "retire")
	require.Zero(t, server.Stop())
	requireNoPassword(t, data, url)
	server.Start()
	assert.Equal(t, want, edges(server.Map()))
	require.Zero(t, server.Stop())

	// The folder alone does not lead into the database.
	atHome(server, t.TempDir())
	lost := harness.Command(t, "serve", "--listen", "127.0.0.1:0", "--data", data)
	server.Prepare(lost)
	assert.Contains(t, harness.Finish(t, lost).Stderr, "PGPASSFILE")
	atHome(server, t.TempDir(), "PGPASSWORD="+storePassword)
	server.Start()
	assert.Equal(t, want, edges(server.Map()))
	assert.NotContains(t, server.Log(), storePassword)
}

func TestMembersFollowToADatabaseThatNeedsItsPassword(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	first := withPassword(postgres.NewGuardedDatabase(storePassword))
	target := postgres.NewGuardedDatabase(storePassword) + "&password=" + storePassword
	args := []string{"--consul", testenv.StartConsul(t).Address, "--cluster-ttl", "30s", "--store", first}
	members := []*harness.Server{harness.Serve(t, args...), harness.Serve(t, args...)}
	storeCommand(t, members[0], "migrate", "start", "--target", target)
	storeCommand(t, members[0], "migrate", "promote")
	storeCommand(t, members[0], "migrate", "retire")
	assert.Contains(t, storeCommand(t, members[1], "status"), "/svcmap2 takes")
}
