package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestRoomAndSizes(t *testing.T) {
	server := testenv.StartPostgres(t)
	put := sinks.Batch{Puts: conformance.Pairs("k", "v")}
	refusedUntil := func(t *testing.T, store *Store, reason, remedy string) {
		require.ErrorIs(t, store.Write(t.Context(), "n", put), sinks.ErrNoRoom)
		require.ErrorContains(t, store.Room(), reason)
		server.Exec(remedy)
		require.Eventually(t, func() bool { return store.Room() == nil }, time.Minute, 10*time.Millisecond)
		require.NoError(t, store.Write(t.Context(), "n", put))
	}
	t.Run("ReadOnly", func(t *testing.T) {
		url := server.NewDatabase()
		require.NoError(t, open(t, url).Room())
		server.Exec("ALTER DATABASE svcmap1 SET default_transaction_read_only = on")
		refusedUntil(t, open(t, url), "read-only", "ALTER DATABASE svcmap1 RESET default_transaction_read_only")
	})
	t.Run("DiskFull", func(t *testing.T) {
		store := open(t, server.URL)
		server.Exec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
			CREATE TRIGGER fail BEFORE INSERT ON svcmap_entries EXECUTE FUNCTION fail()`)
		refusedUntil(t, store, "disk is full", "DROP TRIGGER fail ON svcmap_entries")
	})
	t.Run("ASpanThatTheSampleMissesIsCounted", func(t *testing.T) {
		store := open(t, server.NewDatabase())
		var batch sinks.Batch
		for n := range 100 {
			batch.Puts = append(batch.Puts, conformance.Pairs(fmt.Sprint(n), "value")...)
		}
		require.NoError(t, store.Write(t.Context(), "small", batch))
		spans := []sinks.Span{{Space: sinks.Space{Namespace: "small"}}, {Space: sinks.Space{Namespace: "empty"}}}
		exact, err := store.estimate(t.Context(), spans, 1)
		require.NoError(t, err)
		require.Positive(t, exact[0])
		sampled, err := store.estimate(t.Context(), spans, 1e-12)
		require.NoError(t, err)
		require.Equal(t, exact, sampled)
	})
}
