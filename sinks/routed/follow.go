package routed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

// lease is how long a member may read by a mapping without looking at it again.
const lease = 2 * time.Second

// route is a mapping with its engines open. It never changes, but for its lease.
type route struct {
	*Mapping
	stored  []byte
	engines map[string]Engine
	// expires counts from the store's opening, on the monotonic clock.
	expires atomic.Int64
	// guarded holds the spaces that this member may write under this mapping.
	guarded sync.Map
}

func (r *route) home() Engine { return r.engines[r.Home] }

func (r *route) engineOf(namespace string) sinks.Engine {
	return r.engines[r.EngineOf(namespace)].Engine
}

// trusted reports whether no other engine can have taken over any namespace by now.
func (s *Store) trusted(r *route) bool {
	switching := r.Move != nil && (r.Move.Phase == Switching || r.Move.Phase == Holding)
	return !switching && time.Since(s.opened) < time.Duration(r.expires.Load())
}

// refresh returns a mapping that was the latest at some time during the call.
func (s *Store) refresh(ctx context.Context) (*route, error) {
	r := s.route.Load()
	began := time.Since(s.opened)
	stored, err := readRecord(ctx, r.home(), mappingKey, nil)
	if err == nil && bytes.Equal(stored, r.stored) {
		r.expires.Store(int64(began + lease))
		return r, nil
	}
	if err != nil && s.route.Load() == r && (r.Move == nil || !r.Move.Promoted) {
		return nil, err
	}
	select {
	case s.changing <- struct{}{}:
		defer func() { <-s.changing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	r = s.route.Load()
	return s.adopt(ctx, r.likelyHome(ctx))
}

// likelyHome serves a member that slept through the end of a migration, and whose old engine may be gone.
func (r *route) likelyHome(ctx context.Context) Engine {
	if r.Move != nil && r.Move.Promoted {
		target := r.engines[r.Move.To]
		if found, _, err := readMapping(ctx, target); err == nil && found.Home == target.Name {
			return target
		}
	}
	return r.home()
}

// adopt finds the latest mapping, and makes it the store's.
func (s *Store) adopt(ctx context.Context, from Engine) (*route, error) {
	began := time.Since(s.opened)
	mapping, stored, err := s.follow(ctx, from)
	if err != nil {
		return nil, err
	}
	if mapping.Restoring != s.restoring {
		return nil, ErrRestoring
	}
	r := &route{Mapping: mapping, stored: stored, engines: map[string]Engine{}}
	for _, name := range mapping.inUse() {
		if r.engines[name], err = s.engines.get(ctx, mapping, name); err != nil {
			return nil, err
		}
	}
	r.expires.Store(int64(began + lease))
	s.route.Store(r)
	s.engines.keepOnly(mapping)
	return r, nil
}

// follow goes from engine to engine until one is the home of the mapping that it holds. The last step of a migration
// is written in the old home, and whoever finds it there first carries it to the new one.
func (s *Store) follow(ctx context.Context, at Engine) (*Mapping, []byte, error) {
	const maxSteps = 100
	pointer := &Mapping{}
	for range maxSteps {
		mapping, stored, err := readMapping(ctx, at)
		switch {
		case err != nil:
		case mapping.Version < pointer.Version:
			if _, err = swapRecord(ctx, at, mappingKey, stored, pointer); errors.Is(err, sinks.ErrConflict) {
				err = nil
			}
		case mapping.Home == at.Name:
			return mapping, stored, nil
		default:
			pointer = mapping
			at, err = s.engines.get(ctx, mapping, mapping.Home)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, fmt.Errorf("%s and others each say that the store has moved", at.Label)
}

// change saves an edit of the mapping, or returns sinks.ErrConflict if the route is not the latest.
func (s *Store) change(ctx context.Context, r *route, edit func(*Mapping)) error {
	next := r.clone()
	edit(next)
	next.Version++
	if _, err := swapRecord(ctx, r.home(), mappingKey, r.stored, next); err != nil {
		return err
	}
	_, err := s.refresh(ctx)
	return err
}
