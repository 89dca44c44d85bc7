package spread

import (
	"context"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// Spaces implements sinks.View. It leaves out what a part keeps about itself.
func (s divided[V]) Spaces(ctx context.Context) (all []sinks.Space, err error) {
	for i, part := range s.parts {
		spaces, err := part.Spaces(ctx)
		if err != nil {
			return nil, err
		}
		for _, space := range spaces {
			if s.place(space.ID) == uint64(i) {
				all = append(all, space)
			}
		}
	}
	return all, nil
}

func (s *Store) partOf(space sinks.Space) sinks.Engine { return s.parts[s.place(space.ID)] }

// Export implements sinks.Engine.
func (s *Store) Export(ctx context.Context, space sinks.Space, ranges []sinks.Range, limit int) (sinks.Page, error) {
	return s.partOf(space).Export(ctx, space, ranges, limit)
}

// Sizes implements sinks.Engine.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) ([]int64, error) {
	return rules.SizesBy(ctx, spans, s.partOf)
}

// Usage implements sinks.Engine. The parts fill evenly, so the one with the least room decides what is free.
func (s *Store) Usage(ctx context.Context) (total sinks.Usage, err error) {
	for i, part := range s.parts {
		usage, err := part.Usage(ctx)
		if err != nil {
			return total, err
		}
		total.Used += usage.Used
		if free := usage.Free * int64(len(s.parts)); i == 0 || free < total.Free {
			total.Free = free
		}
	}
	return total, nil
}

// Room implements sinks.Engine.
func (s *Store) Room() error {
	for _, part := range s.parts {
		if err := part.Room(); err != nil {
			return err
		}
	}
	return nil
}

// Purge implements sinks.Engine.
func (s *Store) Purge(ctx context.Context, space sinks.Space) error {
	return s.partOf(space).Purge(ctx, space)
}

// Snapshot implements sinks.Engine.
func (s *Store) Snapshot(ctx context.Context, whileHeld func() error) (sinks.View, error) {
	views, err := rules.SnapshotAll(ctx, s.parts, whileHeld)
	return divided[sinks.View]{views}, err
}

// Rewinds implements sinks.Rewindable.
func (s *Store) Rewinds(ctx context.Context) ([]sinks.Rewind, error) {
	return sinks.RewindsOf(ctx, s.parts...)
}
