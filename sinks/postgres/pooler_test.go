package postgres

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestBehindPgBouncer(t *testing.T) {
	server := testenv.StartPostgres(t)
	server.Exec("ALTER ROLE svcmap SET synchronous_commit = off")
	server.Exec("ALTER ROLE svcmap SET default_transaction_isolation = serializable")
	pooled := server.StartPgBouncer()
	t.Run("Conformance", func(t *testing.T) { conformance.RunEngine(t, open(t, pooled(server.URL))) })
	t.Run("MembersStartTogether", func(t *testing.T) { membersStartTogether(t, pooled(server.NewDatabase())) })
	t.Run("RoundTrips", func(t *testing.T) {
		eachCallIsOneRoundTrip(t, server.URL)
		eachCallIsOneRoundTrip(t, pooled(server.URL))
	})
	t.Run("NothingLeaks", func(t *testing.T) {
		nothingOutlastsACall(t, server.StartPgBouncer("default_pool_size = 1")(server.NewDatabase()))
	})
	t.Run("SnapshotInAFullPool", func(t *testing.T) {
		aSnapshotNeedsNoProcessWhileWritersWait(t, open(t, server.StartPgBouncer("default_pool_size = 3")(server.URL)))
	})
	t.Run("Durable", func(t *testing.T) {
		url := server.NewDatabase()
		writesCommitSynchronously(t, url, open(t, url), open(t, pooled(url)))
	})
}

func connect(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url+"&default_query_exec_mode=simple_protocol")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close(context.Background())) })
	return conn
}

func text(t *testing.T, conn *pgx.Conn, sql string) (result string) {
	require.NoError(t, conn.QueryRow(t.Context(), sql).Scan(&result))
	return result
}

func writeAndRead(t *testing.T, store *Store) {
	require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{Puts: conformance.Pairs("k", "v")}))
	_, err := store.Get(t.Context(), "n", "", []byte("k"))
	require.NoError(t, err)
	_, err = store.Scan(t.Context(), "n", "", sinks.Range{}, 1)
	require.NoError(t, err)
}

// With one server process, the other client gets the very one that the store used.
func nothingOutlastsACall(t *testing.T, url string) {
	const stateSQL = `SELECT concat_ws(' ', pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements),
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
		(SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings
			WHERE name NOT LIKE 'plpgsql.%' AND name <> 'application_name'))`
	other := connect(t, url+"&application_name=other")
	before := text(t, other, stateSQL)
	writeAndRead(t, open(t, url))
	require.Equal(t, before, text(t, other, stateSQL))
	require.Equal(t, "other", text(t, other, "SHOW application_name"))
}

// A deferred trigger runs as the transaction commits, and so sees the setting that the commit goes by.
func writesCommitSynchronously(t *testing.T, url string, stores ...*Store) {
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), `CREATE TABLE commits (setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN INSERT INTO commits VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE ON svcmap_entries INITIALLY DEFERRED
			FOR EACH ROW WHEN (position('receipt/' IN NEW.key) = 0) EXECUTE FUNCTION note()`)
	require.NoError(t, err)
	for _, store := range stores {
		writeAndRead(t, store)
	}
	require.Equal(t, "off", text(t, conn, "SHOW synchronous_commit"))
	require.Equal(t, "on on", text(t, conn, "SELECT string_agg(setting, ' ') FROM commits"))
}

func aSnapshotNeedsNoProcessWhileWritersWait(t *testing.T, store *Store) {
	ctx, stop := context.WithCancel(t.Context())
	var writers errgroup.Group
	for id := range 8 {
		writers.Go(func() (err error) {
			for ctx.Err() == nil && err == nil {
				err = store.Write(t.Context(), "n", sinks.Batch{ID: fmt.Sprint(id), Puts: conformance.Pairs("k", "v")})
			}
			return err
		})
	}
	for range 10 {
		frozen, err := store.Snapshot(t.Context(), func() error { return nil })
		require.NoError(t, err)
		require.NoError(t, frozen.Close())
	}
	stop()
	require.NoError(t, writers.Wait())
}

type countedConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countedConn) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

func eachCallIsOneRoundTrip(t *testing.T, url string) {
	config, err := parseURL(url + "&pool_max_conns=1")
	require.NoError(t, err)
	var writes atomic.Int64
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: time.Minute}).DialContext(ctx, network, address)
		return countedConn{conn, &writes}, err
	}
	store := &Store{}
	store.reader = store.call
	store.pool, err = pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	defer store.Close()
	writeAndRead(t, store)
	writes.Store(0)
	writeAndRead(t, store)
	require.EqualValues(t, 3, writes.Load())
}
