// Package blocks reads compacted history, wherever it is: in the store or in the cold tier.
package blocks

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/svcmap/svcmap/internal/base/budget"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// mostFiles only bounds the cache where files are tiny.
const mostFiles = 4096

// Store is safe for concurrent use.
type Store struct {
	hot  sinks.Store
	cold blobs.Store
	// files caches those of the cold tier.
	files   *lru.Cache[string, file]
	memory  *budget.Account
	loading singleflight.Group
}

// New returns a store over both tiers, which caches the cold one.
func New(hot sinks.Store, cold blobs.Store, caches *budget.Pool) *Store {
	s := &Store{hot: hot, cold: cold}
	evicted := func(_ string, gone file) { s.memory.Add(-gone.bytes()) }
	s.files, _ = lru.NewWithEvict(mostFiles, evicted) // it fails only for a size below 1
	s.memory = caches.Open(s.trim)
	return s
}

// Fetch returns some of a node's blocks, as they stood at one instant.
func (s *Store) Fetch(ctx context.Context, layer calls.Layer, node string, units []rollup.Unit) (rollup.Blocks, error) {
	if len(units) == 0 {
		return rollup.Blocks{}, nil
	}
	home := layout.Blocks(layer, rollup.Windows, layout.Block(layer, node, units[0]).Partition)
	keys := make([][]byte, len(units), 2*len(units))
	for i, unit := range units {
		keys[i] = layout.Block(layer, node, unit).Key
		if unit.Level == rollup.Windows {
			keys = append(keys, home.Cold(unit.Start.Period()).Key)
		}
	}
	values, err := s.get(ctx, home, keys...)
	if err != nil {
		return nil, err
	}
	blocks := make(rollup.Blocks, len(units))
	names := values[len(units):]
	for i, unit := range units {
		blocks[unit] = values[i]
		if unit.Level == rollup.Windows {
			if blocks[unit], err = s.orCold(ctx, values[i], names[0], keys[i]); err != nil {
				return nil, err
			}
			names = names[1:]
		}
	}
	return blocks, nil
}

func (s *Store) get(ctx context.Context, home layout.Dated, keys ...[]byte) ([][]byte, error) {
	values, err := s.hot.Get(ctx, home.Namespace, layout.ID(home.Partition), keys...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", home.Namespace, err)
	}
	return values, nil
}

// orCold returns the hot value, which is the newer, or else the one in the file, if a file is named.
func (s *Store) orCold(ctx context.Context, hot, name, key []byte) ([]byte, error) {
	if hot != nil || name == nil {
		return hot, nil
	}
	values, err := s.cached(ctx, string(name))
	return values[string(key)], err
}

// cached can keep a file for ever, because no name is used twice.
func (s *Store) cached(ctx context.Context, name string) (file, error) {
	if values, found := s.files.Get(name); found {
		return values, nil
	}
	loaded := s.loading.DoChan(name, func() (any, error) {
		// Others may be waiting for it, so it does not end with this caller.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), ColdTimeout)
		defer cancel()
		values, err := s.load(limited, name)
		if err == nil {
			s.keep(name, values)
		}
		return values, err
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-loaded:
		values, _ := result.Val.(file)
		return values, result.Err
	}
}

func (s *Store) keep(name string, values file) {
	if known, _ := s.files.ContainsOrAdd(name, values); !known {
		s.memory.Add(values.bytes())
	}
}

// trim holds on to the newest file whatever its size, because all the nodes of its partition are about to need it.
func (s *Store) trim() {
	for s.memory.Excess() > 0 && s.files.Len() > 1 {
		s.files.RemoveOldest()
	}
}

func (f file) bytes() (n int) {
	const perEntry = 64
	for key, value := range f {
		n += perEntry + len(key) + len(value)
	}
	return n
}
