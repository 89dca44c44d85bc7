package postgres

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/test/testenv"
)

func put(ctx context.Context, store *Store, key string) error {
	return store.Write(ctx, "n", sinks.Batch{ID: key, Puts: conformance.Pairs(key, "v")})
}

// rewindsOf waits out the connections that a failover has broken.
func rewindsOf(t *testing.T, store *Store) (all []sinks.Rewind) {
	t.Helper()
	require.Eventually(t, func() bool {
		found, err := store.Rewinds(t.Context())
		all = append(all, found...)
		return err == nil
	}, time.Minute, 20*time.Millisecond)
	return all
}

func TestOneLostWriteIsNoticedByItsWriter(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	pooledURL := server.StartPgBouncer("server_login_retry = 0")(server.URL)
	idle := open(t, server.URL)
	losers := map[string]*Store{"direct": open(t, server.URL), "pooled": open(t, pooledURL), "busy": open(t, pooledURL)}
	replica := server.StartReplica()

	require.NoError(t, put(t.Context(), idle, "kept"))
	began := time.Now()
	for _, store := range losers {
		require.NoError(t, put(t.Context(), store, "kept"))
	}
	replica.HoldBack()
	held := time.Now()
	for _, store := range losers {
		require.NoError(t, put(t.Context(), store, "lost"))
	}
	acknowledged := time.Now()
	replica.Promote()
	replica.TakeOverAddress()

	// Later writes must not cover the loss up.
	writesAgain := func() bool { return put(t.Context(), losers["busy"], "new") == nil }
	require.Eventually(t, writesAgain, time.Minute, time.Millisecond)
	require.Empty(t, rewindsOf(t, idle))
	for name, store := range losers {
		found := rewindsOf(t, store)
		require.Len(t, found, 1, name)
		require.WithinRange(t, found[0].From, began, held, name)
		require.True(t, found[0].To.After(acknowledged), name)
		require.NoError(t, put(t.Context(), store, "new"), name)
		require.Empty(t, rewindsOf(t, store), name)
	}
}

func TestFailoverToASynchronousReplicaUnderLoadIsNoRewind(t *testing.T) {
	t.Parallel()
	replica := testenv.StartPostgres(t).StartReplica()
	replica.MakeSynchronous()
	store := open(t, replica.EitherURL())
	ctx, stop := context.WithCancel(t.Context())
	written := make(chan struct{})
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for writer := range 4 {
		writers.Go(func() {
			for ctx.Err() == nil {
				if put(ctx, store, fmt.Sprint(writer)) != nil {
					time.Sleep(10 * time.Millisecond)
					continue
				}
				select {
				case written <- struct{}{}:
				default:
				}
			}
		})
	}
	for _, event := range []func(){replica.Promote, stop} {
		for range 50 {
			<-written
		}
		require.Empty(t, rewindsOf(t, store))
		event()
	}
}

func TestReceiptsSurviveLostAnswersAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	store := open(t, server.URL)
	require.NoError(t, put(t.Context(), store, "k"))
	r := store.receipts.all[0]
	before := *r
	require.NoError(t, put(t.Context(), store, "k"))
	// This is how the store stands if that write's answer never came.
	r.expected = before.expected
	r.acknowledged = before.acknowledged

	swap := sinks.Swap("k", []byte("k"), []byte("v"), []byte("w"))
	require.NoError(t, store.Write(t.Context(), "n", swap))
	require.ErrorIs(t, store.Write(t.Context(), "n", swap), sinks.ErrConflict)
	require.Empty(t, rewindsOf(t, store))
	spaces, err := store.Spaces(t.Context())
	require.NoError(t, err)
	require.Equal(t, []sinks.Space{{Namespace: "n", ID: "k"}}, spaces)

	require.NoError(t, store.Close())
	require.Equal(t, "1", server.Text("SELECT count(*) FROM svcmap_entries"))
}
