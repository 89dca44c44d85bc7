package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/svcmap/svcmap/sinks"
)

// The server ends either transaction if its client falls silent: the one holds up writers, the other vacuum.
const (
	holdSQL = `SET LOCAL idle_in_transaction_session_timeout = '10s';
		SELECT pg_advisory_xact_lock(hashtext('svcmap'), hashtext('writes'))`
	beginSQL = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL idle_in_transaction_session_timeout = '15min'`
	// A transaction's first query fixes its instant.
	freezeSQL = "SELECT 1"
)

// Snapshot implements sinks.Engine. It has a connection of its own, which it takes before waiting writers use all.
func (s *Store) Snapshot(ctx context.Context, whileHeld func() error) (sinks.View, error) {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	frozen := &view{conn: pooled.Hijack(), name: s.name}
	frozen.reader = frozen.call
	if err := s.freeze(ctx, frozen, whileHeld); err != nil {
		return nil, errors.Join(err, frozen.Close())
	}
	return frozen, nil
}

// freeze begins the transaction before it holds writes, because only then does a pooler lend it a server process.
func (s *Store) freeze(ctx context.Context, frozen *view, whileHeld func() error) error {
	if err := frozen.exec(ctx, beginSQL); err != nil {
		return err
	}
	if whileHeld == nil {
		return frozen.exec(ctx, freezeSQL)
	}
	return s.hold(ctx, func() error {
		if err := frozen.exec(ctx, freezeSQL); err != nil {
			return err
		}
		return whileHeld()
	})
}

// hold keeps writes out during run. That the transaction commits shows that its lock lasted.
func (s *Store) hold(ctx context.Context, run func() error) error {
	return s.call(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, holdSQL); err != nil {
				return err
			}
			return run()
		})
	})
}

type view struct {
	reader
	sinks.ReadOnly
	name  string
	mutex sync.Mutex
	conn  *pgx.Conn
}

func (v *view) call(ctx context.Context, run func(context.Context, *pgx.Conn) error) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := run(ctx, v.conn); err != nil {
		return fmt.Errorf("%s: %w", v.name, err)
	}
	return nil
}

func (v *view) exec(ctx context.Context, sql string) error {
	return v.call(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		return err
	})
}

func (v *view) Close() error {
	return v.call(context.Background(), func(ctx context.Context, conn *pgx.Conn) error { return conn.Close(ctx) })
}
