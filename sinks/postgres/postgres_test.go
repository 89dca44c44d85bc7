package postgres

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/test/testenv"
)

func open(t *testing.T, url string) *Store {
	store, err := Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestAgainstAServer(t *testing.T) {
	server := testenv.StartPostgres(t)
	t.Run("Conformance", func(t *testing.T) {
		// The engine must not depend on the server's defaults.
		conformance.RunEngine(t, open(t, server.URL+"&default_transaction_isolation=serializable"))
	})
	t.Run("MembersStartTogether", func(t *testing.T) { membersStartTogether(t, server.NewDatabase()) })
	t.Run("SilentClient", func(t *testing.T) { aSilentClientHoldsNoLock(t, open(t, server.URL)) })
	t.Run("Crash", func(t *testing.T) { answersOutliveACrash(t, server) })
	t.Run("Pause", func(t *testing.T) { aPausedServerRespectsDeadlines(t, server) })
}

func membersStartTogether(t *testing.T, url string) {
	var members errgroup.Group
	for range 8 {
		members.Go(func() error {
			store, err := Open(t.Context(), url)
			if err != nil {
				return err
			}
			defer store.Close()
			return store.Write(t.Context(), "n", sinks.Batch{Puts: conformance.Pairs("k", "v")})
		})
	}
	require.NoError(t, members.Wait())
}

// The client stops at the worst moment: the call is sent, and the Sync that would end its transaction is not.
func aSilentClientHoldsNoLock(t *testing.T, store *Store) {
	var write arguments
	write.add(rules.SpaceOf("silent", ""), sinks.Batch{Puts: conformance.Pairs("k", "first")})
	require.NoError(t, store.call(t.Context(), func(ctx context.Context, conn *pgx.Conn) error {
		statement, err := conn.Prepare(ctx, "write", writeSQL)
		require.NoError(t, err)
		var query pgx.ExtendedQueryBuilder
		require.NoError(t, query.Build(conn.TypeMap(), statement, write.list()))
		pipeline := conn.PgConn().StartPipeline(ctx)
		pipeline.SendQueryPrepared("write", query.ParamValues, query.ParamFormats, query.ResultFormats)
		require.NoError(t, pipeline.Flush())

		next := sinks.Batch{If: conformance.Pairs("k", "first"), Puts: conformance.Pairs("k", "second")}
		require.Eventually(t, func() bool { return store.Write(ctx, "silent", next) == nil }, time.Minute, 10*time.Millisecond)
		require.NoError(t, pipeline.Sync())
		return pipeline.Close()
	}))
}

func answersOutliveACrash(t *testing.T, server *testenv.Postgres) {
	store := open(t, server.URL+"&synchronous_commit=off&pool_min_conns=8")
	batch := sinks.Batch{Token: "t", If: conformance.Pairs("k", ""), Puts: conformance.Pairs("k", "v")}
	require.NoError(t, store.Write(t.Context(), "crash", batch))
	server.Restart()
	_, _ = store.Get(t.Context(), "crash", "") // One call may meet a dead connection.
	values, err := store.Get(t.Context(), "crash", "", []byte("k"))
	require.NoError(t, err)
	require.Equal(t, "v", string(values[0]))
	require.NoError(t, store.Write(t.Context(), "crash", batch))
}

func aPausedServerRespectsDeadlines(t *testing.T, server *testenv.Postgres) {
	store := open(t, server.URL)
	batch := sinks.Batch{Puts: conformance.Pairs("k", "v")}
	server.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, store.Write(ctx, "pause", batch), context.DeadlineExceeded)
	server.Resume()
	require.NoError(t, store.Write(t.Context(), "pause", batch))
}

func TestErrorsHideThePassword(t *testing.T) {
	address := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	for _, url := range []string{
		"postgres://user:hunter2@" + address + "/db",
		"postgres://" + address + "/db?password=hunter2",
		"postgres://" + address + "/db?password=hunter2&sslmode=wrong",
		"postgres://user:hunter2%zz@" + address,
		"postgres://" + address + "/hunter2@" + address,
		"mysql://user:hunter2@" + address,
	} {
		_, err := Open(t.Context(), url)
		require.Error(t, err)
		require.NotContains(t, err.Error(), "hunter2")
	}
	_, err := parseURL("postgres://user:p@hunter2@" + address)
	require.ErrorIs(t, err, errBadURL)
}
