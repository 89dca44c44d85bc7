package routed

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

const (
	poll = lease / 4
	// takeOverAfter is how long the member that drives a migration may be silent. It only saves double work.
	takeOverAfter = 3 * time.Second
	retryAfter    = 2 * time.Second
)

// Tend watches the mapping until the context ends, and drives a migration while no other member does.
// Leave is called, perhaps again after a crash, before the store leaves its home for good.
func (s *Store) Tend(ctx context.Context, logger *slog.Logger, leave func(context.Context) error) {
	t := &tender{store: s, logger: logger, leave: leave, name: rand.Text(), version: s.route.Load().Version}
	defer t.stopWork()
	for ctx.Err() == nil {
		if err := t.look(ctx); err != nil && ctx.Err() == nil {
			logger.Debug("watching the store's mapping", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-t.ended():
		case <-time.After(poll):
		}
	}
}

type tender struct {
	store   *Store
	logger  *slog.Logger
	leave   func(context.Context) error
	name    string
	version uint64
	// heard is the stored progress, and heardAt when that last changed.
	heard   []byte
	heardAt time.Time
	job     *job
	// shadowed is how far the last job came, which may have ended before that was stored.
	shadowed time.Time
}

// job is the work on one version of the mapping.
type job struct {
	progress tracker
	cancel   func()
	done     chan struct{}
}

func (t *tender) ended() <-chan struct{} {
	if t.job == nil {
		return nil
	}
	return t.job.done
}

func (t *tender) look(ctx context.Context) error {
	select {
	case <-t.ended():
		t.stopWork()
	default:
	}
	r, err := t.store.refresh(ctx)
	if err != nil {
		return err
	}
	if r.Version != t.version {
		t.stopWork()
		t.version = r.Version
		t.logger.Info("following the store's mapping", r.describe()...)
	}
	if r.Move == nil {
		return nil
	}
	progress, driving, err := t.claim(ctx, r)
	if driving && t.job == nil {
		t.startWork(ctx, r, progress)
	} else if !driving && err == nil {
		t.stopWork()
	}
	return err
}

func (m *Mapping) describe() []any {
	fields := []any{"version", m.Version, "home", m.Engines[m.Home].Label}
	if m.Move != nil {
		fields = append(fields, "migration", m.Move.Phase, "to", m.Engines[m.Move.To].Label)
	}
	return fields
}

// claim stores this member's progress, unless another member is at work.
func (t *tender) claim(ctx context.Context, r *route) (progress Progress, driving bool, err error) {
	stored, err := readRecord(ctx, r.home(), progressKey, &progress)
	if err != nil {
		return progress, false, err
	}
	if !bytes.Equal(stored, t.heard) {
		t.heard = stored
		t.heardAt = time.Now()
	}
	if stored != nil && progress.Driver != t.name && time.Since(t.heardAt) < takeOverAfter {
		return progress, false, nil
	}
	beat := progress.Beat + 1
	progress = progress.of(r.Version)
	if t.job != nil {
		progress = t.job.progress.get()
	}
	if t.shadowed.After(progress.ShadowedUpTo) {
		progress.ShadowedUpTo = t.shadowed
	}
	progress.Driver = t.name
	progress.Beat = beat
	_, err = swapRecord(ctx, r.home(), progressKey, stored, progress)
	return progress, err == nil, err
}

func (t *tender) startWork(ctx context.Context, r *route, progress Progress) {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{progress: tracker{progress: progress}, cancel: cancel, done: make(chan struct{})}
	t.job = j
	go func() {
		defer close(j.done)
		w := &work{copier: copier{route: r}, store: t.store, progress: &j.progress, leave: t.leave}
		for {
			err := w.run(ctx)
			if err == nil || ctx.Err() != nil {
				return
			}
			if !errors.Is(err, errStale) && !errors.Is(err, sinks.ErrConflict) {
				t.logger.Warn("the migration is held up", "phase", r.Move.Phase, "error", err)
				j.progress.update(func(p *Progress) { p.Error = err.Error() })
			}
			if sleep(ctx, retryAfter) != nil {
				return
			}
		}
	}()
}

func (t *tender) stopWork() {
	if t.job != nil {
		t.job.cancel()
		<-t.job.done
		t.shadowed = t.job.progress.get().ShadowedUpTo
		t.job = nil
	}
}
