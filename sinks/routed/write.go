package routed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// The keys that this package keeps in each space, above all others.
const (
	reserved   = "\xf0"
	guardKey   = reserved + "g"
	copyKey    = reserved + "c"
	notePrefix = reserved + "n"
)

// holdPoll is how often a writer looks whether a switch is over.
const holdPoll = 25 * time.Millisecond

var (
	errStale = errors.New("the mapping of namespaces to engines has changed")
	// errStaleMidway is for a member that slept through the notice of a migration, and only then.
	errStaleMidway = errors.New("the mapping of namespaces to engines changed during a write")
)

// data is the range of all keys but this package's.
func data() sinks.Range { return sinks.Range{To: []byte(reserved)} }

// Write implements sinks.Store.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	for r := s.route.Load(); len(batches) > 0; {
		// A lone batch that a guard refuses is known not to be applied, and so can be sent again.
		now := batches
		if r.Move != nil {
			now = batches[:1]
		}
		err := s.write(ctx, r, namespace, now)
		if err == nil {
			batches = batches[len(now):]
		} else if errors.Is(err, errStale) {
			r, err = s.refresh(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) write(ctx context.Context, r *route, namespace string, batches []sinks.Batch) error {
	moving := r.moves(namespace)
	if moving && r.Move.Phase == Holding {
		return cmp.Or(sleep(ctx, holdPoll), errStale)
	}
	engine := r.engineOf(namespace)
	guard := guardOf(r.Epoch)
	guarded := make([]sinks.Batch, len(batches))
	for i, batch := range batches {
		if err := s.prepare(ctx, r, sinks.Space{Namespace: namespace, ID: batch.ID}); err != nil {
			return err
		}
		if rules.Fence(batch) == nil {
			batch.Token = "" // or the guard would become its fence
		}
		if moving && r.Move.shadowed() {
			batch.Puts = slices.Concat(batch.Puts, notesOf(batch))
		}
		batch.If = append(slices.Clip(batch.If), guard)
		guarded[i] = batch
	}
	err := engine.Write(ctx, namespace, guarded...)
	if errors.Is(err, sinks.ErrConflict) {
		return s.explainConflict(ctx, r, namespace, batches)
	}
	return err
}

// explainConflict tells a raised guard from a condition of the caller's. Guards never fall.
func (s *Store) explainConflict(ctx context.Context, r *route, namespace string, batches []sinks.Batch) error {
	for _, batch := range batches {
		err := raise(ctx, r.engineOf(namespace), sinks.Space{Namespace: namespace, ID: batch.ID}, r.Epoch)
		if errors.Is(err, errStale) && len(batches) > 1 {
			_, err = s.refresh(ctx)
			return errors.Join(errStaleMidway, err)
		}
		if err != nil {
			return err
		}
	}
	return sinks.ErrConflict
}

// prepare comes before a member's first write to a space. It sets the guard and then reads the mapping, while a
// migration changes the mapping and then lists the spaces; so at least one of them sees what the other did.
func (s *Store) prepare(ctx context.Context, r *route, space sinks.Space) error {
	if _, done := r.guarded.Load(space); done {
		return nil
	}
	if err := raise(ctx, r.engineOf(space.Namespace), space, r.Epoch); err != nil {
		return err
	}
	latest, err := s.refresh(ctx)
	if err != nil {
		return err
	}
	if latest.Epoch != r.Epoch {
		return errStale
	}
	r.guarded.Store(space, true)
	return nil
}

func guardOf(epoch uint64) sinks.Entry {
	return sinks.Entry{Key: []byte(guardKey), Value: binary.BigEndian.AppendUint64(nil, epoch)}
}

// raise brings a space's guard up to the epoch, or returns errStale if it is higher.
func raise(ctx context.Context, engine sinks.Store, space sinks.Space, epoch uint64) error {
	guard := guardOf(epoch)
	for {
		values, err := engine.Get(ctx, space.Namespace, space.ID, guard.Key)
		if err != nil {
			return err
		}
		switch bytes.Compare(values[0], guard.Value) {
		case 0:
			return nil
		case 1:
			return errStale
		}
		err = engine.Write(ctx, space.Namespace, sinks.Swap(space.ID, guard.Key, values[0], guard.Value))
		if !errors.Is(err, sinks.ErrConflict) {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
