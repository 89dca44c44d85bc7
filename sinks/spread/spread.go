// Package spread divides the ids of every namespace among several stores.
package spread

import (
	"context"
	"errors"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Store is a sinks.Store made of several.
type Store struct{ parts []sinks.Store }

// Open stamps new parts with their place, and returns ErrChanged unless they are the same ones as before, in the same
// order. If it succeeds, closing the store closes the parts.
func Open(ctx context.Context, parts ...sinks.Store) (*Store, error) {
	if len(parts) == 0 {
		return nil, errors.New("a store needs at least one database")
	}
	if err := enrol(ctx, parts); err != nil {
		return nil, err
	}
	return &Store{parts: parts}, nil
}

// place is a part of the stored format.
func (s *Store) place(id string) uint64 {
	return xxh3.HashString(id) % uint64(len(s.parts))
}

// Write implements sinks.Store. The parts are written in parallel.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	shares := map[uint64][]sinks.Batch{}
	for _, batch := range batches {
		place := s.place(batch.ID)
		shares[place] = append(shares[place], batch)
	}
	if len(shares) == 1 {
		return s.parts[s.place(batches[0].ID)].Write(ctx, namespace, batches...)
	}
	if err := rules.ValidateWrite(namespace, batches); err != nil {
		return err
	}
	failures := make([]error, len(s.parts))
	var writers sync.WaitGroup
	for place, share := range shares {
		writers.Go(func() { failures[place] = s.parts[place].Write(ctx, namespace, share...) })
	}
	writers.Wait()
	return errors.Join(failures...)
}

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	return s.parts[s.place(id)].Get(ctx, namespace, id, keys...)
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	return s.parts[s.place(id)].Scan(ctx, namespace, id, keys, limit)
}

// Close closes every part.
func (s *Store) Close() (err error) {
	for _, part := range s.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
