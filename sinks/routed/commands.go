package routed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// Refusal is a command that does not fit the state of the store.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Begin starts a migration of some namespaces, or of all that the home holds, to the engine at the URLs. With no URLs
// the namespaces go back home.
func (s *Store) Begin(ctx context.Context, urls, namespaces []string) error {
	r, err := s.refresh(ctx)
	if err != nil {
		return err
	}
	if r.Move != nil {
		return refuse("a migration is under way (%s); retire or cancel it first", r.Move.Phase)
	}
	move := &Move{Namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces)))}
	if move.From, err = r.source(ctx, move.Namespaces); err != nil {
		return err
	}
	target := r.home()
	if len(urls) > 0 {
		if target, err = s.engines.dialer.Dial(ctx, urls); err != nil {
			return Refusal(strings.Join(strings.Fields(err.Error()), " "))
		}
		defer target.Close()
		if urls, err = s.engines.dialer.Conceal(ctx, urls); err != nil {
			return Refusal(err.Error())
		}
	}
	if move.To = target.Name; move.To == move.From {
		return refuse("that is in %s already", target.Label)
	}
	if err := r.enlist(ctx, target); err != nil {
		return err
	}
	return refuseRace(s.change(ctx, r, func(m *Mapping) {
		m.Move = move
		if move.To != m.Home {
			m.Engines[move.To] = Location{Label: target.Label, URLs: urls}
		}
		m.enter(Announced)
	}))
}

// source names the one engine that holds the namespaces.
func (r *route) source(ctx context.Context, namespaces []string) (string, error) {
	if len(namespaces) == 0 {
		return r.Home, nil
	}
	spaces, err := r.view().Spaces(ctx)
	if err != nil {
		return "", err
	}
	var known []string
	for _, space := range spaces {
		if !strings.HasPrefix(space.Namespace, "_") {
			known = append(known, space.Namespace)
		}
	}
	for _, namespace := range namespaces {
		if !slices.Contains(known, namespace) {
			return "", refuse("there is no namespace %q; there are: %s", namespace, strings.Join(slices.Compact(known), ", "))
		}
		if r.EngineOf(namespace) != r.EngineOf(namespaces[0]) {
			return "", refuse("%s and %s are in different engines; migrate them one after the other", namespaces[0], namespace)
		}
	}
	return r.EngineOf(namespaces[0]), nil
}

// enlist leaves a copy of the mapping in an engine that is empty or was the store's, so that it never opens as a store
// of its own.
func (r *route) enlist(ctx context.Context, target Engine) error {
	if target.Name == r.Home {
		return nil
	}
	found, stored, err := readMapping(ctx, target)
	if err != nil {
		return err
	}
	if stored == nil {
		err = requireEmpty(ctx, target)
	} else if found.Store != r.Store || found.Home == target.Name || found.Version > r.Version {
		err = refuse("%s belongs to another store", target.Label)
	}
	if err != nil {
		return err
	}
	_, err = swapRecord(ctx, target, mappingKey, stored, r.Mapping)
	return refuseRace(err)
}

func requireEmpty(ctx context.Context, engine Engine) error {
	spaces, err := engine.Spaces(ctx)
	if slices.ContainsFunc(spaces, func(space sinks.Space) bool { return space.Namespace != stamp.Namespace }) {
		return refuse("%s is not empty", engine.Label)
	}
	return err
}

func refuseRace(err error) error {
	if errors.Is(err, sinks.ErrConflict) {
		return refuse("the store's mapping changed meanwhile; try again")
	}
	return err
}

// Promote makes the new engine answer, and the old one its shadow.
func (s *Store) Promote(ctx context.Context) error {
	return s.command(ctx, Switching, "only one that is ready can be promoted", func(m *Move) bool { return m.Phase == Ready })
}

// Rollback undoes Promote, and loses no write.
func (s *Store) Rollback(ctx context.Context) error {
	return s.command(ctx, Switching, "only a promoted one can be rolled back", func(m *Move) bool { return m.Phase == Promoted })
}

// Retire lets go of the old engine. It cannot be undone.
func (s *Store) Retire(ctx context.Context) error {
	return s.command(ctx, Retiring, "only a promoted one can be retired", func(m *Move) bool { return m.Phase == Promoted })
}

// Cancel ends a migration while the old engine answers.
func (s *Store) Cancel(ctx context.Context) error {
	return s.command(ctx, Cancelling, "it can be cancelled only before promotion, or after a rollback", func(m *Move) bool { return !m.Promoted })
}

func (s *Store) command(ctx context.Context, next Phase, rule string, allowed func(*Move) bool) error {
	for {
		r, err := s.refresh(ctx)
		switch {
		case err != nil:
			return err
		case r.Move == nil:
			return refuse("no migration is under way")
		case !allowed(r.Move):
			return refuse("the migration is %s, and %s", r.Move.Phase, rule)
		}
		err = s.change(ctx, r, func(m *Mapping) {
			m.Move.Failure = ""
			m.enter(next)
		})
		if !errors.Is(err, sinks.ErrConflict) {
			return err
		}
	}
}
