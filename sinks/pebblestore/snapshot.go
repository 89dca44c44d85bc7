package pebblestore

import (
	"cmp"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/svcmap/svcmap/sinks"
)

// Snapshot implements sinks.Engine. Between two commits, all that is applied is durable.
func (s *Store) Snapshot(ctx context.Context, whileHeld func() error) (sinks.View, error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	frozen := &view{store: s}
	frozen.reader = frozen.read
	err := s.use(func(db *database) error {
		if err := cmp.Or(ctx.Err(), db.fuse.err()); err != nil {
			return err
		}
		frozen.db = db
		frozen.snapshot = db.lend()
		return nil
	})
	if err != nil {
		return nil, err
	}
	if whileHeld != nil {
		if err := whileHeld(); err != nil {
			return nil, errors.Join(err, frozen.Close())
		}
	}
	return frozen, nil
}

// use keeps the database open while run uses it.
func (s *Store) use(run func(*database) error) error {
	s.lifetime.RLock()
	defer s.lifetime.RUnlock()
	if s.db == nil {
		return s.absence
	}
	return run(s.db)
}

type view struct {
	reader
	sinks.ReadOnly
	store    *Store
	db       *database
	snapshot *pebble.Snapshot
}

func (v *view) read(keys sinks.Range, visit func(*pebble.Iterator) error) error {
	return v.store.use(func(*database) error {
		iterator, err := v.db.iterateLent(v.snapshot, keys)
		if err != nil {
			return err
		}
		return cmp.Or(visit(iterator), iterator.Close())
	})
}

func (v *view) Close() error {
	v.store.lifetime.RLock()
	defer v.store.lifetime.RUnlock()
	return v.db.takeBack(v.snapshot)
}

func (d *database) lend() *pebble.Snapshot {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	snapshot := d.pebble.NewSnapshot()
	d.lent[snapshot] = true
	return snapshot
}

func (d *database) iterateLent(snapshot *pebble.Snapshot, keys sinks.Range) (*pebble.Iterator, error) {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	if !d.lent[snapshot] {
		return nil, sinks.ErrClosed
	}
	return snapshot.NewIter(&pebble.IterOptions{LowerBound: keys.From, UpperBound: keys.To})
}

func (d *database) takeBack(snapshot *pebble.Snapshot) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.lent[snapshot] {
		return nil
	}
	delete(d.lent, snapshot)
	return snapshot.Close()
}
