package routed

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// view reads by one mapping.
type view struct {
	sinks.ReadOnly
	mapping *Mapping
	parts   map[string]sinks.View
}

// view is of the live engines, and must not be closed.
func (r *route) view() view {
	v := view{mapping: r.Mapping, parts: map[string]sinks.View{}}
	for name, engine := range r.engines {
		v.parts[name] = engine
	}
	return v
}

func (v view) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	return v.parts[v.mapping.EngineOf(namespace)].Get(ctx, namespace, id, keys...)
}

func (v view) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	return v.parts[v.mapping.EngineOf(namespace)].Scan(ctx, namespace, id, keys, limit)
}

func (v view) Spaces(ctx context.Context) (all []sinks.Space, err error) {
	for name, part := range v.parts {
		spaces, err := part.Spaces(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(spaces, func(space sinks.Space) bool {
			return space.Namespace == stamp.Namespace || v.mapping.EngineOf(space.Namespace) != name
		})...)
	}
	slices.SortFunc(all, sinks.Space.Compare)
	return all, nil
}

func (v view) Close() error { return rules.CloseAll(slices.Collect(maps.Values(v.parts))) }

// Spaces lists the store's spaces in order, without what the engines keep about themselves.
func (s *Store) Spaces(ctx context.Context) ([]sinks.Space, error) {
	return read(ctx, s, func(r *route) ([]sinks.Space, error) { return r.view().Spaces(ctx) })
}

// Sizes is as in sinks.Engine.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) ([]int64, error) {
	return read(ctx, s, func(r *route) ([]int64, error) {
		return rules.SizesBy(ctx, spans, func(space sinks.Space) sinks.Engine { return r.engineOf(space.Namespace) })
	})
}

// Usage returns that of each engine in use, by its name.
func (s *Store) Usage(ctx context.Context) (map[string]sinks.Usage, error) {
	return read(ctx, s, func(r *route) (all map[string]sinks.Usage, err error) {
		all = map[string]sinks.Usage{}
		for name, engine := range r.engines {
			if all[name], err = engine.Usage(ctx); err != nil {
				break
			}
		}
		return all, err
	})
}

// Room is as in sinks.Engine, for the engines that answer. One that only holds the mapping does not count.
func (s *Store) Room() error {
	r := s.route.Load()
	for _, name := range r.inUse() {
		if name == r.Home && r.Move != nil && r.Move.Promoted && len(r.Move.Namespaces) == 0 {
			continue
		}
		if err := r.engines[name].Room(); err != nil {
			return err
		}
	}
	return nil
}

// Snapshot returns a view of one instant of every namespace, wherever it is. It outlasts the end of a migration.
func (s *Store) Snapshot(ctx context.Context) (sinks.View, error) {
	unpin := s.engines.pin()
	frozen, err := s.latestSnapshot(ctx)
	if err != nil {
		unpin()
		return nil, err
	}
	return pinnedView{frozen, unpin}, nil
}

type pinnedView struct {
	sinks.View
	unpin func()
}

func (v pinnedView) Close() error {
	defer v.unpin()
	return v.View.Close()
}

func (s *Store) latestSnapshot(ctx context.Context) (sinks.View, error) {
	for r := s.route.Load(); ; {
		frozen, err := r.snapshot(ctx)
		if err != nil {
			return nil, err
		}
		latest, err := s.refresh(ctx)
		if err == nil && latest.Epoch == r.Epoch {
			return frozen, nil
		}
		if err = errors.Join(err, frozen.Close()); err != nil {
			return nil, err
		}
		r = latest
	}
}

func (r *route) snapshot(ctx context.Context) (sinks.View, error) {
	names := r.inUse()
	engines := make([]sinks.Engine, len(names))
	for i, name := range names {
		engines[i] = r.engines[name]
	}
	parts, err := rules.SnapshotAll(ctx, engines, nil)
	frozen := view{mapping: r.Mapping, parts: map[string]sinks.View{}}
	for i, part := range parts {
		frozen.parts[names[i]] = part
	}
	return frozen, err
}
