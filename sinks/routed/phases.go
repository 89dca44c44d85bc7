package routed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

const (
	// notice outlasts any lease, even on a clock that runs slow.
	notice = lease * 5 / 4
	// drainEvery is the least time between passes over the notes.
	drainEvery = time.Second
	// holdLimit is the longest that a switch keeps writers waiting.
	holdLimit = 15 * time.Second
)

// work does one phase of a migration, and enters the next. Every phase can be done again from its start.
type work struct {
	copier
	store    *Store
	progress *tracker
	leave    func(context.Context) error
	drainAt  time.Time
}

func (w *work) run(ctx context.Context) error {
	primary, _ := w.Move.sides()
	w.primary = w.engines[primary]
	switch w.Move.Phase {
	case Announced:
		return w.then(ctx, sleep(ctx, notice), Copying)
	case Holding:
		return w.hold(ctx)
	case Retiring, Cancelling:
		return w.end(ctx)
	case Switching:
		return w.approach(ctx)
	}
	if err := w.catchUp(ctx); err != nil {
		return err
	}
	switch w.Move.Phase {
	case Copying:
		return w.then(ctx, w.walk(ctx, w.copyFrom), Comparing)
	case Comparing:
		return w.compare(ctx)
	}
	return w.keepUp(ctx)
}

func (w *work) then(ctx context.Context, err error, next Phase) error {
	if err != nil {
		return err
	}
	return w.store.change(ctx, w.route, func(m *Mapping) { m.enter(next) })
}

func (w *work) openShadow(ctx context.Context) (err error) {
	_, shadow := w.Move.sides()
	w.shadow, err = w.store.engines.get(ctx, w.Mapping, shadow)
	return err
}

// catchUp shuts out earlier epochs, and then applies their notes. It fences the shadow too, so that none of their
// copiers is left when the shadow takes over, and the primary, so that no write is without a note.
func (w *work) catchUp(ctx context.Context) error {
	if err := w.openShadow(ctx); err != nil {
		return err
	}
	if err := cmp.Or(w.fence(ctx, w.primary), w.fence(ctx, w.shadow)); err != nil {
		return err
	}
	return w.drainNow(ctx)
}

// drainNow leaves at least half of the time to other work.
func (w *work) drainNow(ctx context.Context) error {
	began := time.Now()
	if err := w.drain(ctx); err != nil {
		return err
	}
	w.drainAt = time.Now().Add(max(drainEvery, time.Since(began)))
	w.progress.update(func(p *Progress) {
		p.ShadowedUpTo = began
		p.Error = ""
	})
	return nil
}

func (w *work) keepUp(ctx context.Context) (err error) {
	for err == nil {
		if err = sleep(ctx, time.Until(w.drainAt)); err == nil {
			err = w.drainNow(ctx)
		}
	}
	return err
}

// walk visits all that is moved, page by page, from where the last member to do so had come.
func (w *work) walk(ctx context.Context, visit func(context.Context, sinks.Space, sinks.Range) (sinks.Page, error)) error {
	spaces, err := w.spaces(ctx, w.primary, w.shadow)
	if err == nil {
		err = w.estimate(ctx, spaces)
	}
	start := w.progress.get().Next
	for i := 0; i < len(spaces) && err == nil; i++ {
		switch spaces[i].Compare(start.space()) {
		case 0:
			err = w.walkSpace(ctx, spaces[i], start.Key, visit)
		case 1:
			err = w.walkSpace(ctx, spaces[i], nil, visit)
		}
	}
	return err
}

func (w *work) walkSpace(ctx context.Context, space sinks.Space, from []byte, visit func(context.Context, sinks.Space, sinks.Range) (sinks.Page, error)) error {
	for keys := (sinks.Range{From: from, To: data().To}); ; {
		page, err := visit(ctx, space, keys)
		if err != nil {
			return err
		}
		w.progress.update(func(p *Progress) { p.pass(space, page) })
		if time.Now().After(w.drainAt) {
			err = w.drainNow(ctx)
		}
		keys.From = page.Next
		if err != nil || page.Next == nil {
			return err
		}
	}
}

func (w *work) estimate(ctx context.Context, spaces []sinks.Space) error {
	spans := make([]sinks.Span, len(spaces))
	for i, space := range spaces {
		spans[i] = sinks.Span{Space: space, Keys: data()}
	}
	sizes, err := w.primary.Sizes(ctx, spans)
	w.progress.update(func(p *Progress) {
		p.TotalBytes = 0
		for _, size := range sizes {
			p.TotalBytes += size
		}
	})
	return err
}

func (w *work) copyFrom(ctx context.Context, space sinks.Space, keys sinks.Range) (sinks.Page, error) {
	_, page, err := w.copyPage(ctx, space, []sinks.Range{keys})
	return page, err
}

// compare goes on to Ready only after a pass that had nothing to repair.
func (w *work) compare(ctx context.Context) error {
	err := w.walk(ctx, func(ctx context.Context, space sinks.Space, keys sinks.Range) (sinks.Page, error) {
		page, repaired, err := w.comparePage(ctx, space, keys)
		w.progress.update(func(p *Progress) { p.Repaired += int64(repaired) })
		return page, err
	})
	if err != nil {
		return err
	}
	pass := w.progress.get()
	return w.store.change(ctx, w.route, func(m *Mapping) {
		m.Move.Compared = pass.Entries
		m.Move.Repaired += pass.Repaired
		if pass.Repaired == 0 {
			m.enter(Ready)
		}
	})
}

// approach leaves as little as it can for the time when writers wait: a short pass over the notes has few behind it.
func (w *work) approach(ctx context.Context) error {
	const maxPasses = 5
	if err := sleep(ctx, notice); err != nil {
		return err
	}
	for range maxPasses {
		began := time.Now()
		if err := w.catchUp(ctx); err != nil {
			return w.giveUp(ctx, err)
		}
		if time.Since(began) < drainEvery {
			break
		}
	}
	return w.then(ctx, nil, Holding)
}

// hold changes sides while no write is applied.
func (w *work) hold(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, holdLimit)
	defer cancel()
	if err := w.catchUp(limited); err != nil {
		return w.giveUp(ctx, err)
	}
	return w.store.change(ctx, w.route, func(m *Mapping) {
		m.Move.Promoted = !m.Move.Promoted
		m.rest()
	})
}

func (w *work) giveUp(ctx context.Context, cause error) error {
	return errors.Join(cause, w.store.change(ctx, w.route, func(m *Mapping) {
		m.Move.Failure = cause.Error()
		m.rest()
	}))
}

// end stops the shadowing. An engine that the store leaves altogether is not touched, and so need not answer.
func (w *work) end(ctx context.Context) error {
	if err := w.erase(ctx, w.primary, sinks.Prefix([]byte(notePrefix))); err != nil {
		return err
	}
	after := w.clone()
	after.finish()
	_, shadow := w.Move.sides()
	if _, stays := after.Engines[shadow]; stays {
		if err := w.erase(ctx, w.engines[shadow], data()); err != nil {
			return err
		}
	}
	if after.Home != w.Home {
		if err := w.leave(ctx); err != nil {
			return fmt.Errorf("leave %s: %w", w.home().Label, err)
		}
	}
	return w.store.change(ctx, w.route, (*Mapping).finish)
}
