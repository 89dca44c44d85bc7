// Package pebblestore is the storage engine of the embedded server.
//
// One goroutine applies all writes and syncs them in groups. Readers see a snapshot taken after the last good sync, so
// they never see what a crash could take back. While the disk is full or failing, writes get errors and reads go on;
// once it works again, the next write reopens the database.
package pebblestore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/svcmap/svcmap/sinks"
)

var (
	// ErrInUse means that another process has the folder open.
	ErrInUse = errors.New("the data folder is in use by another process")
	// ErrDiskFull means that a write was refused to keep Options.ReserveBytes free.
	ErrDiskFull = errors.New("the disk is nearly full")
)

// Options tune a store. The zero value is fit for production.
type Options struct {
	// CacheBytes bounds the block cache and the write buffers together. The default is 128 MiB, the least 8 MiB.
	CacheBytes int64
	// ReserveBytes is the free space below which only deletions are accepted, since compacting and restarting both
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

// Store is a sinks.Engine in a folder.
type Store struct {
	reader
	dir     string
	options Options
	lock    *pebble.Lock

	requests chan *request
	closing  chan struct{}
	stopped  chan struct{}
	close    func() error

	// committing is held while writes are applied and synced, and by a snapshot to keep them out.
	committing sync.Mutex

	// lifetime is held by readers while they use the database, and by the committer to replace it.
	lifetime sync.RWMutex
	db       *database // nil when closed, or when reopening failed
	absence  error     // why db is nil

	nextRecovery time.Time // the committer's own
}

// Open opens the store in dir, and creates it if there is none.
func Open(dir string, options Options) (*Store, error) {
	options = options.withDefaults()
	lock, err := lockFolder(dir, options.FS)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(dir, options, lock)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	store := &Store{
		dir: dir, options: options, lock: lock, db: db,
		requests: make(chan *request), closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	store.reader, store.close = store.read, sync.OnceValue(store.shutDown)
	go store.commitLoop()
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
	whole, _ := filepath.Abs(s.dir) // It is empty if the working folder is gone.
	return "the embedded store in " + cmp.Or(whole, s.dir)
}

// Close waits for the calls in progress and releases the folder.
func (s *Store) Close() error {
	return s.close()
}

func (s *Store) shutDown() error {
	close(s.closing)
	<-s.stopped
	s.lifetime.Lock()
	defer s.lifetime.Unlock()
	return errors.Join(s.dropDatabase(sinks.ErrClosed), s.lock.Close())
}

// dropDatabase needs the lifetime lock.
func (s *Store) dropDatabase(reason error) error {
	db := s.db
	s.db, s.absence = nil, reason
	if db == nil {
		return nil
	}
	return db.close()
}
