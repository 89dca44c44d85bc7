// Package spread divides the ids of every namespace among several stores.
package spread

import (
	"context"
	"errors"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// Store is a sinks.Engine made of several.
type Store struct {
	divided[sinks.Engine]
	name string
}

// divided is a store or a snapshot in parts.
type divided[V sinks.View] struct{ parts []V }

// Open stamps new parts with their place, and returns ErrChanged unless they are the same ones as before, in the same
// order. If it succeeds, closing the store closes the parts.
func Open(ctx context.Context, parts ...sinks.Engine) (*Store, error) {
	if len(parts) == 0 {
		return nil, errors.New("a store needs at least one database")
	}
	if err := enrol(ctx, parts); err != nil {
		return nil, err
	}
	place, err := stamp.Read(ctx, parts[0], placeStamp)
	return &Store{divided[sinks.Engine]{parts}, nameIn(place)}, err
}

// Name is random, and tells these databases from any others under whatever address they are reached.
func (s *Store) Name() string { return s.name }

// place is a part of the stored format.
func (s divided[V]) place(id string) uint64 {
	return xxh3.HashString(id) % uint64(len(s.parts))
}

// Write implements sinks.Store. The parts are written in parallel.
func (s divided[V]) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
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
func (s divided[V]) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	return s.parts[s.place(id)].Get(ctx, namespace, id, keys...)
}

// Scan implements sinks.Store.
func (s divided[V]) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	return s.parts[s.place(id)].Scan(ctx, namespace, id, keys, limit)
}

// Close closes every part.
func (s divided[V]) Close() error { return rules.CloseAll(s.parts) }
