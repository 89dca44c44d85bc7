// Package postgres is the storage engine of a cluster. A call is one round trip, directly or through a pooler.
// Only a write whose condition fails takes a second.
package postgres

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/svcmap/svcmap/sinks"
)

// callTimeout ends a call to a server that has silently gone, so that the caller's retry can find its successor.
const callTimeout = 30 * time.Second

// Store is a sinks.Engine in one PostgreSQL database.
type Store struct {
	reader
	pool   *pgxpool.Pool
	name   string
	closed atomic.Bool
	// refusal is why writes find no room, or nil.
	refusal  atomic.Pointer[error]
	receipts receipts
}

// Open connects to a postgres:// URL, and creates the schema if it is missing.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL: %w", err)
	}
	server := config.ConnConfig
	store := &Store{pool: pool, name: fmt.Sprintf("PostgreSQL %s:%d/%s", server.Host, server.Port, server.Database)}
	store.reader = store.call
	store.receipts.opened = time.Now()
	if err := store.call(ctx, func(context.Context, *pgx.Conn) error { return nil }); err != nil {
		pool.Close()
		return nil, err
	}
	return store, nil
}

// String names the database, without credentials.
func (s *Store) String() string { return s.name }

// Close waits for the calls in progress and closes the connections.
func (s *Store) Close() error {
	if !s.closed.Swap(true) {
		s.dropReceipts()
	}
	s.pool.Close()
	return nil
}

func (s *Store) call(ctx context.Context, run func(context.Context, *pgx.Conn) error) error {
	if s.closed.Load() {
		return sinks.ErrClosed
	}
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := s.pool.AcquireFunc(limited, func(conn *pgxpool.Conn) error {
		err := run(limited, conn.Conn())
		if conn.Conn().IsClosed() && ctx.Err() == nil {
			// The server has gone, and each of the other connections would fail one more call.
			s.pool.Reset()
		}
		if codeOf(err) == readOnly {
			// The session stays read-only, while a new one may reach the primary, or find the restriction lifted.
			_ = conn.Conn().Close(limited)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, cmp.Or(ctx.Err(), err))
	}
	return nil
}
