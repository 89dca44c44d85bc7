package routed

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
)

const (
	pageEntries = 2048
	// spacesAtOnce leaves most of an engine's connections to its other work.
	spacesAtOnce = 4
)

// copier keeps the shadow like the primary, under one epoch. Any number of them, stale or not, may run at once.
type copier struct {
	*route
	primary, shadow sinks.Engine
}

// spaces lists, in order, those that are being moved and that any of the engines has.
func (c copier) spaces(ctx context.Context, engines ...sinks.Engine) (all []sinks.Space, err error) {
	for _, engine := range engines {
		spaces, err := engine.Spaces(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(spaces, func(space sinks.Space) bool { return !c.moves(space.Namespace) })...)
	}
	slices.SortFunc(all, sinks.Space.Compare)
	return slices.Compact(all), nil
}

// eachSpace visits an engine's spaces in parallel.
func (c copier) eachSpace(ctx context.Context, engine sinks.Engine, visit func(context.Context, sinks.Space) error) error {
	spaces, err := c.spaces(ctx, engine)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(spacesAtOnce)
	for _, space := range spaces {
		group.Go(func() error { return visit(ctx, space) })
	}
	return group.Wait()
}

// fence shuts the members and copiers of earlier epochs out of an engine.
func (c copier) fence(ctx context.Context, engine sinks.Engine) error {
	return c.eachSpace(ctx, engine, func(ctx context.Context, space sinks.Space) error { return raise(ctx, engine, space, c.Epoch) })
}

// copyPage makes the start of the ranges alike, and returns the rest. Its write is conditional on a mark that it read
// before the page, so a page never replaces one that was read later.
func (c copier) copyPage(ctx context.Context, space sinks.Space, ranges []sinks.Range) (rest []sinks.Range, page sinks.Page, err error) {
	// The shadow may be the home, whose last room is needed to end the migration.
	if err := c.shadow.Room(); err != nil {
		return nil, page, err
	}
	for err = sinks.ErrConflict; errors.Is(err, sinks.ErrConflict); {
		var mark [][]byte
		if err = raise(ctx, c.shadow, space, c.Epoch); err != nil {
			break
		}
		if mark, err = c.shadow.Get(ctx, space.Namespace, space.ID, []byte(copyKey)); err != nil {
			break
		}
		if page, err = c.primary.Export(ctx, space, ranges, pageEntries); err != nil {
			break
		}
		batch := sinks.Batch{
			ID: space.ID, If: []sinks.Entry{guardOf(c.Epoch), {Key: []byte(copyKey), Value: mark[0]}},
			Puts: append(page.Entries, sinks.Entry{Key: []byte(copyKey), Value: []byte(rand.Text())}),
		}
		batch.Deletes, rest = cut(ranges, page.Next)
		err = c.shadow.Write(ctx, space.Namespace, batch)
	}
	return rest, page, err
}

func (c copier) copyRanges(ctx context.Context, space sinks.Space, ranges []sinks.Range) (err error) {
	for rest := range slices.Chunk(ranges, pageEntries) {
		for len(rest) > 0 {
			if rest, _, err = c.copyPage(ctx, space, rest); err != nil {
				return err
			}
		}
	}
	return nil
}

// drain brings the shadow up to every write that had finished when it began.
func (c copier) drain(ctx context.Context) error {
	return c.eachSpace(ctx, c.primary, func(ctx context.Context, space sinks.Space) error {
		for keys := sinks.Prefix([]byte(notePrefix)); keys.From != nil; {
			page, err := c.primary.Scan(ctx, space.Namespace, space.ID, keys, pageEntries)
			if err == nil && len(page.Entries) > 0 {
				err = c.apply(ctx, space, page.Entries)
			}
			if err != nil {
				return err
			}
			keys.From = page.Next
		}
		return nil
	})
}

func (c copier) apply(ctx context.Context, space sinks.Space, notes []sinks.Entry) error {
	ranges, err := rangesIn(notes)
	if err == nil {
		err = c.copyRanges(ctx, space, ranges)
	}
	if err != nil {
		return err
	}
	done := sinks.Batch{ID: space.ID}
	for _, note := range notes {
		done.Deletes = append(done.Deletes, sinks.Only(note.Key))
	}
	return c.primary.Write(ctx, space.Namespace, done)
}

// erase fences an engine's spaces and deletes a range from each, a page at a time.
func (c copier) erase(ctx context.Context, engine sinks.Engine, keys sinks.Range) error {
	return c.eachSpace(ctx, engine, func(ctx context.Context, space sinks.Space) error {
		err := raise(ctx, engine, space, c.Epoch)
		for rest := []sinks.Range{keys}; err == nil && len(rest) > 0; {
			var page sinks.Page
			if page, err = engine.Scan(ctx, space.Namespace, space.ID, rest[0], pageEntries); err != nil || len(page.Entries) == 0 && page.Next == nil {
				break
			}
			batch := sinks.Batch{ID: space.ID, If: []sinks.Entry{guardOf(c.Epoch)}}
			batch.Deletes, rest = cut(rest, page.Next)
			err = engine.Write(ctx, space.Namespace, batch)
		}
		return err
	})
}
