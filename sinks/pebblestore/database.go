package pebblestore

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/svcmap/svcmap/sinks"
)

// database is one opening of Pebble. It takes writes until its fuse blows.
type database struct {
	pebble *pebble.DB
	fuse   *fuse
	// deleted is the committer's own, and covers what it deleted since the last sync while the disk was nearly full.
	deleted []sinks.Range

	mutex   sync.RWMutex
	durable *pebble.Snapshot
	// lent holds the snapshots of views, which must be closed before the database.
	lent map[*pebble.Snapshot]bool
}

func (s *Store) openDatabase() (*database, error) {
	dir := s.folder.path
	fuse := newFuse(s.folder, &s.short, s.options.Logger)
	opened, err := pebble.Open(dir, pebbleOptions(s.options, fuse, s.lock))
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, errors.Join(fuse.err(), err))
	}
	// Opening rewrites the log as synced tables. If the disk failed at that, what it replayed may not be durable.
	if err := fuse.err(); err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, errors.Join(err, opened.Close()))
	}
	return &database{pebble: opened, fuse: fuse, durable: opened.NewSnapshot(), lent: map[*pebble.Snapshot]bool{}}, nil
}

func pebbleOptions(options Options, fuse *fuse, lock *pebble.Lock) *pebble.Options {
	tuned := &pebble.Options{
		FS:     fuse,
		Lock:   lock,
		Logger: logger{options.Logger},
		// Named, so that a newer library does not upgrade users' files unasked.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// Pebble takes its memtables out of the cache's budget.
		CacheSize:                   options.CacheBytes,
		MemTableSize:                options.memTableBytes(),
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       24,
		EventListener: &pebble.EventListener{
			WriteStallBegin: func(pebble.WriteStallBeginInfo) { fuse.stalled.Store(true) },
			WriteStallEnd:   func() { fuse.stalled.Store(false) },
			BackgroundError: func(err error) {
				if fuse.err() == nil && !errors.Is(err, sinks.ErrNoRoom) {
					options.Logger.Error("the store's background work failed", "error", err)
				}
			},
			// The default ends the process. The read that met the damage gets an error.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				options.Logger.Error("a file of the store is damaged", "file", info.Path, "error", info.Details)
			},
		},
	}
	// Most of what is written is replaced within seconds, so only what reaches the last level is worth compressing.
	tuned.Levels[0] = pebble.LevelOptions{
		BlockSize: 16 << 10, FilterPolicy: bloom.FilterPolicy(10),
		Compression: func() *sstable.CompressionProfile { return sstable.NoCompression },
	}
	tuned.Levels[len(tuned.Levels)-1].Compression = func() *sstable.CompressionProfile { return sstable.MinLZCompression }
	return tuned
}

// sync makes all that was applied durable, and only then shows it to readers.
func (d *database) sync() error {
	if err := d.pebble.LogData(nil, pebble.Sync); err != nil {
		return err
	}
	if err := d.fuse.err(); err != nil {
		return err
	}
	fresh := d.pebble.NewSnapshot()
	d.mutex.Lock()
	stale := d.durable
	d.durable = fresh
	d.mutex.Unlock()
	return stale.Close()
}

// iterate reads durable data. An iterator keeps its view after its snapshot is closed.
func (d *database) iterate(keys sinks.Range) (*pebble.Iterator, error) {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	return d.durable.NewIter(&pebble.IterOptions{LowerBound: keys.From, UpperBound: keys.To})
}

func (d *database) close() (err error) {
	for snapshot := range d.lent {
		err = errors.Join(err, d.takeBack(snapshot))
	}
	return errors.Join(err, d.durable.Close(), d.pebble.Close())
}

type logger struct{ *slog.Logger }

func (l logger) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return. With disk errors kept from Pebble, it is left for Pebble's own broken invariants.
func (l logger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
