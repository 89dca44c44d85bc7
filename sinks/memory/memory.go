// Package memory is the storage engine of one-shot runs. It keeps the caller's slices and copies nothing.
package memory

import (
	"cmp"
	"context"
	"sync"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Store is a sinks.Engine that lasts as long as the process.
type Store struct {
	mutex  sync.RWMutex
	tables map[sinks.Space]*table // nil once closed
}

// New returns an empty store.
func New() *Store {
	return &Store{tables: map[sinks.Space]*table{}}
}

// Write implements sinks.Store.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := cmp.Or(s.usable(ctx), rules.ValidateWrite(namespace, batches)); err != nil {
		return err
	}
	for _, batch := range batches {
		at := sinks.Space{Namespace: namespace, ID: batch.ID}
		s.tables[at] = s.table(at)
		if err := s.tables[at].write(batch); err != nil {
			return err
		}
	}
	return nil
}

// Get implements sinks.Store.
func (s *Store) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if err := cmp.Or(s.usable(ctx), rules.ValidateNames(namespace, id)); err != nil {
		return nil, err
	}
	table := s.table(sinks.Space{Namespace: namespace, ID: id})
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = table.get(key).Value
	}
	return values, nil
}

// Scan implements sinks.Store.
func (s *Store) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if err := cmp.Or(s.usable(ctx), rules.ValidateScan(namespace, id, limit)); err != nil {
		return sinks.Page{}, err
	}
	return s.table(sinks.Space{Namespace: namespace, ID: id}).scan(keys, limit), nil
}

// Close drops the data.
func (s *Store) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.tables = nil
	return nil
}

func (s *Store) usable(ctx context.Context) error {
	if s.tables == nil {
		return sinks.ErrClosed
	}
	return ctx.Err()
}

func (s *Store) table(at sinks.Space) *table {
	if found := s.tables[at]; found != nil {
		return found
	}
	return &table{}
}
