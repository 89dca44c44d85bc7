package memory

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Spaces implements sinks.View.
func (s *Store) Spaces(ctx context.Context) ([]sinks.Space, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Collect(maps.Keys(s.tables)), s.usable(ctx)
}

// Export implements sinks.Engine.
func (s *Store) Export(ctx context.Context, space sinks.Space, ranges []sinks.Range, limit int) (page sinks.Page, err error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	table := s.table(space)
	for i := 0; i < len(ranges) && page.Next == nil; i++ {
		part := table.scan(ranges[i], limit-len(page.Entries))
		page = sinks.Page{Entries: append(page.Entries, part.Entries...), Next: part.Next}
	}
	for i, entry := range page.Entries {
		page.Entries[i].Token = table.get(entry.Key).Token
	}
	return page, cmp.Or(s.usable(ctx), rules.ValidateScan(space.Namespace, space.ID, limit))
}

// Sizes implements sinks.Engine, by counting.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) ([]int64, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	sizes := make([]int64, len(spans))
	for i, span := range spans {
		sizes[i] = s.table(span.Space).size(span.Keys)
	}
	return sizes, s.usable(ctx)
}

// Usage implements sinks.Engine.
func (s *Store) Usage(ctx context.Context) (sinks.Usage, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	usage := sinks.Usage{Free: -1}
	for _, table := range s.tables {
		usage.Used += table.size(sinks.Range{})
	}
	return usage, s.usable(ctx)
}

func (t *table) size(keys sinks.Range) (size int64) {
	for _, entry := range t.scan(keys, math.MaxInt).Entries {
		size += int64(len(entry.Key) + len(entry.Value))
	}
	return size
}

// Snapshot implements sinks.Engine.
func (s *Store) Snapshot(ctx context.Context, whileHeld func() error) (sinks.View, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	frozen := New()
	err := s.usable(ctx)
	for space, live := range s.tables {
		frozen.tables[space] = &table{rows: *live.rows.Copy()}
	}
	if err == nil && whileHeld != nil {
		err = whileHeld()
	}
	return snapshot{View: frozen}, err
}

type snapshot struct{ sinks.View }

func (snapshot) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	return sinks.ReadOnly{}.Write(ctx, namespace, batches...)
}

// Room implements sinks.Engine.
func (s *Store) Room() error { return nil }

// Purge implements sinks.Engine.
func (s *Store) Purge(context.Context, sinks.Space) error { return nil }
