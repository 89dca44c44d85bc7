// Package routed keeps each namespace in the engine that a versioned mapping names, and moves namespaces between
// engines while they are in use.
//
// No write depends on a clock. Each space has a guard, which holds an epoch of the mapping and only ever rises, and
// every batch is conditional on it; so raising the guard shuts out the members whose mapping is stale. Reads go by a
// lease instead, which costs them nothing, and a migration waits the lease out before another engine takes over.
//
// During a migration each batch also leaves a note of the keys that it touched. One member copies what those keys then
// hold to the shadow, so the shadow converges whatever the order of the writes, and whoever crashes.
package routed

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

var (
	// ErrRestoring means that the engine holds only a part of a backup.
	ErrRestoring = errors.New("a restore into this store has not finished; run the same `svcmap store restore` again, or empty it")
	// ErrNotTheStore means that the engine has a part in a store, but cannot lead to all of it.
	ErrNotTheStore = errors.New("this is not the whole store")
)

// Store is a sinks.Store for keys and ranges that lie below the byte 0xf0, as those of package chunked do.
type Store struct {
	first   string
	engines *pool
	opened  time.Time
	route   atomic.Pointer[route]
	// changing is a lock on replacing the route.
	changing  chan struct{}
	restoring string
}

// Open finds the store that an engine belongs to. The engine is closed with the store, or at once if that fails.
func Open(ctx context.Context, first Engine, dialer Dialer, logger *slog.Logger) (*Store, error) {
	engines := &pool{dialer: dialer, logger: logger}
	engines.scrub(ctx, first)
	return open(ctx, first, engines, "")
}

func open(ctx context.Context, first Engine, engines *pool, restoring string) (*Store, error) {
	engines.open = map[string]Engine{first.Name: first}
	s := &Store{
		first: first.Name, engines: engines,
		opened: time.Now(), changing: make(chan struct{}, 1), restoring: restoring,
	}
	if _, err := s.adopt(ctx, first); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes every engine.
func (s *Store) Close() error { return s.engines.close() }

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	return read(ctx, s, func(r *route) ([][]byte, error) { return r.engineOf(namespace).Get(ctx, namespace, id, keys...) })
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	return read(ctx, s, func(r *route) (sinks.Page, error) { return r.engineOf(namespace).Scan(ctx, namespace, id, keys, limit) })
}

// read looks at the lease after the call, which may have taken any time.
func read[T any](ctx context.Context, s *Store, call func(*route) (T, error)) (none T, _ error) {
	for r := s.route.Load(); ; {
		result, err := call(r)
		if s.trusted(r) && (err == nil || s.route.Load() == r) {
			return result, err
		}
		latest, failure := s.refresh(ctx)
		if failure != nil {
			return none, failure
		}
		if latest.Epoch == r.Epoch && latest.Home == r.Home {
			return result, err
		}
		r = latest
	}
}

// Outgrown reports whether the store has left the engine that it was opened with, or is past turning back from that.
func (s *Store) Outgrown() bool {
	r := s.route.Load()
	return r.Home != s.first || r.Move != nil && r.Move.Phase == Retiring && len(r.Move.Namespaces) == 0
}
