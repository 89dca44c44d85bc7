package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

const (
	// A standby answers with no rows: it may yet replay what it lacks.
	receiptsSQL = `SELECT (SELECT value FROM svcmap_entries WHERE key = wanted.key)
		FROM unnest($1::bytea[]) WITH ORDINALITY AS wanted(key, place) WHERE NOT pg_is_in_recovery() ORDER BY place`
	dropReceiptsSQL = `DELETE FROM svcmap_entries WHERE key = ANY ($1::bytea[])`

	// auditLimit keeps a database that has gone silent from delaying the news of another.
	auditLimit = 5 * time.Second
	// dropLimit is short, since receipts that stay behind cost only their rows.
	dropLimit = time.Second
)

var errStandby = errors.New("the server is a standby")

// Rewinds implements sinks.Rewindable.
func (s *Store) Rewinds(ctx context.Context) ([]sinks.Rewind, error) {
	ctx, cancel := context.WithTimeout(ctx, auditLimit)
	defer cancel()
	err := s.call(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := s.audit(ctx, conn)
		return err
	})
	if s.closed.Load() { // so the rows may have been dropped
		return nil, sinks.ErrClosed
	}
	return s.receipts.drain(), err
}

// audit compares every receipt with its row, and returns the rows.
func (s *Store) audit(ctx context.Context, conn *pgx.Conn) (map[*receipt]int64, error) {
	claims, keys := s.receipts.claims()
	rows, err := readReceipts(ctx, conn, keys)
	if err != nil {
		return nil, err
	}
	s.receipts.judge(claims, rows)
	byReceipt := make(map[*receipt]int64, len(claims))
	for i, c := range claims {
		byReceipt[c.receipt] = rows[i]
	}
	return byReceipt, nil
}

func readReceipts(ctx context.Context, conn *pgx.Conn, keys [][]byte) (times []int64, err error) {
	err = read(ctx, conn, receiptsSQL, []any{keys}, func(rows pgx.Rows) error {
		var value []byte
		_, err := pgx.ForEachRow(rows, []any{&value}, func() error {
			times = append(times, decodeTime(value))
			return nil
		})
		return err
	})
	if err == nil && len(times) < len(keys) {
		return nil, errStandby
	}
	return times, err
}

// applyWithReceipt makes the batches one transaction with a receipt's.
func (s *Store) applyWithReceipt(
	ctx context.Context, conn *pgx.Conn, namespace string, batches []sinks.Batch,
) (conflicted bool, err error) {
	r := s.receipts.take()
	defer s.receipts.giveBack(r)
	for {
		var write arguments
		write.addReceipt(r.space, r.next())
		for _, batch := range batches {
			write.add(rules.SpaceOf(namespace, batch.ID), batch)
		}
		conflicted, err := write.apply(ctx, conn)
		if err != nil {
			return false, err
		}
		if !conflicted {
			s.receipts.acknowledge(r)
			return false, nil
		}
		rows, err := s.audit(ctx, conn)
		if err != nil {
			return false, err
		}
		if rows[r] == r.tried { // so the condition that failed was the caller's
			s.receipts.acknowledge(r)
			return true, nil
		}
		// Nothing was applied. Either the database has gone back, or it applied a write whose answer was lost.
		r.expected = rows[r]
	}
}

// dropReceipts takes this process's rows away, as it ends.
func (s *Store) dropReceipts() {
	_, keys := s.receipts.claims()
	if len(keys) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), dropLimit)
	defer cancel()
	_ = s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		_, err := conn.Exec(ctx, dropReceiptsSQL, keys)
		return err
	})
}

func withoutReceipts(spaces []sinks.Space) []sinks.Space {
	return slices.DeleteFunc(spaces, func(space sinks.Space) bool {
		return space.Namespace == stamp.Namespace && strings.HasPrefix(space.ID, receiptPrefix)
	})
}
