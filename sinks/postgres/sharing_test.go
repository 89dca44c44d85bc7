package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/chunked"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/test/testenv"
)

// adding returns a batch that puts keys on condition that they are absent.
func adding(token string, keys ...string) sinks.Batch {
	batch := sinks.Batch{ID: "inbox", Token: token, Puts: conformance.Pairs("own/"+token, token)}
	for _, key := range keys {
		batch.If = append(batch.If, sinks.Entry{Key: []byte(key)})
		batch.Puts = append(batch.Puts, conformance.Pairs(key, token)...)
	}
	batch.If = append(batch.If, conformance.Pairs("guard", "1")...)
	return batch
}

func TestWritesThatOnlyAddKeys(t *testing.T) {
	server := testenv.StartPostgres(t)
	t.Run("OneWinsAKey", func(t *testing.T) { oneAdderWins(t, chunked.New(open(t, server.NewDatabase()))) })
	t.Run("AfterAnUpgrade", func(t *testing.T) {
		url := server.NewDatabase()
		require.NoError(t, open(t, url).call(t.Context(), func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, `COMMENT ON PROCEDURE svcmap_write IS NULL;
				CREATE OR REPLACE PROCEDURE svcmap_write(locks bigint[], tokens bytea[],
					if_ends int[], if_keys bytea[], if_values bytea[],
					delete_ends int[], delete_froms bytea[], delete_tos bytea[],
					put_ends int[], put_keys bytea[], put_values bytea[], put_tokens bytea[], INOUT conflicted boolean
				) LANGUAGE plpgsql AS $$ BEGIN RAISE 'this stands for the released procedure'; END $$`)
			return err
		}))
		oneAdderWins(t, open(t, url))
	})
}

func oneAdderWins(t *testing.T, store sinks.Store) {
	const writers, rounds = 8, 20
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	guard := func(value string) {
		require.NoError(t, store.Write(ctx, "n", sinks.Batch{ID: "inbox", Puts: conformance.Pairs("guard", value)}))
	}
	require.ErrorIs(t, store.Write(ctx, "n", adding("early", "k")), sinks.ErrConflict)
	guard("0")
	require.ErrorIs(t, store.Write(ctx, "n", adding("stale", "k")), sinks.ErrConflict)
	guard("1")
	var won atomic.Int64
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for round := range rounds {
				token := fmt.Sprint(writer, "/", round)
				batch := adding(token, fmt.Sprint("x", round), fmt.Sprint("y", round), token)
				err := store.Write(ctx, "n", batch)
				if err == nil {
					won.Add(1)
					err = store.Write(ctx, "n", batch) // as if the answer had been lost
				} else if errors.Is(err, sinks.ErrConflict) {
					err = store.Write(ctx, "n", sinks.Batch{ID: "inbox", Deletes: []sinks.Range{sinks.Prefix([]byte("z"))}})
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, rounds, won.Load())
	page, err := store.Scan(ctx, "n", "inbox", sinks.Prefix([]byte("own/")), 1000)
	require.NoError(t, err)
	require.Len(t, page.Entries, rounds, "a loser left a key")
}
