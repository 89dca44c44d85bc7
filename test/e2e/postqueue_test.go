package e2e_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// A trigger holds each commit that has an idempotency key, for as long as the test holds a lock.
func TestUnrelatedRequestsCommitSideBySide(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	server := harness.Serve(t, keepForever, "--store", postgres.URL)
	// The first write to an inbox makes its fence, for which others do wait.
	server.OK(http.MethodPost, "/v1/ingest?wait=true", numberedRecords(100, 101))
	conn, err := pgx.Connect(t.Context(), postgres.URL)
	require.NoError(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), `SELECT pg_advisory_lock(7, 7);
		CREATE FUNCTION held() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN PERFORM pg_advisory_xact_lock_shared(7, 7); RETURN NEW; END $$;
		CREATE TRIGGER held AFTER INSERT ON svcmap_entries FOR EACH ROW
			WHEN (position('http/key/'::bytea IN NEW.key) > 0) EXECUTE FUNCTION held()`)
	require.NoError(t, err)

	const requests = 3
	statuses := make(chan int)
	for n := range requests {
		go func() {
			key := http.Header{"Idempotency-Key": {string(rune('a' + n))}}
			answer, _ := server.Try(http.MethodPost, "/v1/ingest", key, numberedRecords(20*n, 20*n+20))
			statuses <- answer.Status
		}()
	}
	assert.Eventually(t, func() bool {
		const held = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid) = (7, 7) AND NOT granted"
		waiting, err := conn.Exec(t.Context(), held)
		return err == nil && waiting.RowsAffected() == requests
	}, time.Minute, 20*time.Millisecond, "the requests queue behind the first")
	_, err = conn.Exec(t.Context(), "SELECT pg_advisory_unlock(7, 7)")
	require.NoError(t, err)
	for range requests {
		assert.Equal(t, http.StatusOK, <-statuses)
	}
	assert.EqualValues(t, 20*requests+1, bytesInMap(server.Map()))
}
