// Package pebblestore is the storage engine of the embedded server.
//
// One goroutine applies all writes and syncs them in groups. Readers see a snapshot taken after the last good sync, so
// they never see what a crash could take back. While the disk is full or failing, writes get errors and reads go on;
// once it works again, the database is reopened. Before it is full, Room tells callers to hold back new data, and the
// space of what they delete is given back at once.
package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/svcmap/svcmap/sinks"
)

// ErrInUse means that another process has the folder open.
var ErrInUse = errors.New("the data folder is in use by another process")

// Options tune a store. The zero value is fit for production.
type Options struct {
	// CacheBytes bounds the block cache and the write buffers together. The default is 128 MiB, the least 8 MiB.
	CacheBytes int64
	// ReserveBytes is the free space below which Room is an error, since deleting, compacting and restarting all
	// need room. The default is 256 MiB.
	ReserveBytes uint64
	// RetryInterval is the least time between attempts to recover from a disk failure. The default is a second.
	RetryInterval time.Duration
	// FS defaults to the operating system's.
	FS     vfs.FS
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.CacheBytes = max(cmp.Or(o.CacheBytes, 128<<20), 8<<20)
	o.ReserveBytes = cmp.Or(o.ReserveBytes, 256<<20)
	o.RetryInterval = cmp.Or(o.RetryInterval, time.Second)
	o.FS = cmp.Or(o.FS, vfs.Default)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o
}

func (o Options) memTableBytes() uint64 { return uint64(min(max(o.CacheBytes/8, 0), 64<<20)) }

// Store is a sinks.Engine in a folder.
type Store struct {
	reader
	folder  folder
	options Options
	lock    *pebble.Lock

	requests chan *request
	closing  context.Context
	stop     func()
	loops    sync.WaitGroup
	close    func() error

	// committing is held while writes are applied and synced, and by a snapshot to keep them out.
	committing sync.Mutex

	// lifetime is held by readers while they use the database, and by the committer to replace it.
	lifetime sync.RWMutex
	db       *database // nil when closed, or when reopening failed
	absence  error     // why db is nil

	// short is whether the disk was nearly full, and failure why writes failed, when the committer last looked.
	short   atomic.Bool
	failure atomic.Pointer[error]
	garbage garbage

	nextRecovery time.Time // the committer's own
}

// Open opens the store in dir, and creates it if there is none.
func Open(dir string, options Options) (*Store, error) {
	options = options.withDefaults()
	lock, err := lockFolder(dir, options.FS)
	if err != nil {
		return nil, err
	}
	store := &Store{
		folder: folder{
			disk: options.FS, path: dir, reserve: options.ReserveBytes, opening: options.memTableBytes() + openingSlack,
		},
		options: options, lock: lock, requests: make(chan *request), garbage: garbage{added: make(chan struct{}, 1)},
	}
	store.folder.makeRoomToOpen(ballast) // Less may do.
	if store.db, err = store.openDatabase(); err != nil {
		return nil, errors.Join(err, store.folder.shortage(), lock.Close())
	}
	store.restoreBallast()
	store.reader = store.read
	store.close = sync.OnceValue(store.shutDown)
	store.closing, store.stop = context.WithCancel(context.Background())
	store.loops.Go(store.commitLoop)
	store.loops.Go(store.reclaimLoop)
	return store, nil
}

func lockFolder(dir string, disk vfs.FS) (*pebble.Lock, error) {
	if err := makeFolder(dir, disk); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock, err := pebble.LockDirectory(dir, disk)
	if _, unwritable := errors.AsType[*fs.PathError](err); unwritable {
		return nil, fmt.Errorf("write to the data folder: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s (%w)", ErrInUse, dir, err)
	}
	return lock, nil
}

// makeFolder syncs the parent of each folder that it makes, or a power cut could take the whole store with it.
func makeFolder(dir string, disk vfs.FS) error {
	parent := disk.PathDir(dir)
	if _, err := disk.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return nil
	}
	if err := makeFolder(parent, disk); err != nil {
		return err
	}
	if err := disk.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	folder, err := disk.OpenDir(parent)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// String names the store.
func (s *Store) String() string {
	whole, _ := filepath.Abs(s.folder.path) // It is empty if the working folder is gone.
	return "the embedded store in " + cmp.Or(whole, s.folder.path)
}

// Close waits for the calls in progress and releases the folder.
func (s *Store) Close() error {
	return s.close()
}

func (s *Store) shutDown() error {
	s.stop()
	s.loops.Wait()
	s.lifetime.Lock()
	defer s.lifetime.Unlock()
	return errors.Join(s.dropDatabase(sinks.ErrClosed), s.lock.Close())
}

// dropDatabase needs the lifetime lock.
func (s *Store) dropDatabase(reason error) error {
	db := s.db
	s.db = nil
	s.absence = reason
	if db == nil {
		return nil
	}
	return db.close()
}
