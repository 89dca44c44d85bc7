package pebblestore

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/svcmap/svcmap/sinks"
)

// fuse is the file system that Pebble sees. Pebble panics when its log or manifest cannot be written, so it is never
// told: the first failed change blows the fuse, which leaves the disk as a crash at that instant would. From then on
// changes are dropped and new files live in memory, so Pebble can serve reads and close in good order. Nothing may be
// acknowledged without asking err.
type fuse struct {
	vfs.FS
	folder  folder
	short   *atomic.Bool // the disk is nearly full
	scratch *vfs.MemFS
	logger  *slog.Logger
	failure atomic.Pointer[error]
	stalled atomic.Bool // a write waits for compactions
}

const (
	compactionCategory vfs.DiskWriteCategory = "pebble-compaction"
	// compactionPause slows down Pebble, which retries a failed compaction at once.
	compactionPause = 100 * time.Millisecond
	// compactionFloor is the free space that compactions leave to the log.
	compactionFloor = 8 << 20
)

func newFuse(folder folder, short *atomic.Bool, logger *slog.Logger) *fuse {
	return &fuse{FS: folder.disk, folder: folder, short: short, scratch: vfs.NewMem(), logger: logger}
}

func (f *fuse) err() error {
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// attempt makes a change to the disk unless the fuse has blown, and reports whether it was made.
func (f *fuse) attempt(change func() error) bool {
	if f.err() != nil {
		return false
	}
	err := change()
	if err != nil && f.failure.CompareAndSwap(nil, new(fmt.Errorf("the disk failed: %w", err))) {
		f.logger.Error("the disk failed, so writes are refused until it works again", "error", err)
	}
	return err == nil
}

func (f *fuse) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, category, func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f *fuse) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, category, func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f *fuse) create(name string, category vfs.DiskWriteCategory, onDisk func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	if f.attempt(func() (err error) { file, err = onDisk(); return err }) {
		isTable := strings.HasSuffix(name, ".sst")
		return &fusedFile{File: file, fuse: f, isTable: isTable, compacting: category == compactionCategory}, nil
	}
	// Compacting into memory has no bound, so it is allowed only to release a waiting write.
	if category == compactionCategory && !f.stalled.Load() {
		time.Sleep(compactionPause)
		return nil, f.err()
	}
	return f.scratch.Create(f.PathBase(name), category)
}

func (f *fuse) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if file, err := f.scratch.Open(f.PathBase(name)); err == nil {
		return file, nil
	}
	return f.FS.Open(name, options...)
}

func (f *fuse) OpenDir(name string) (vfs.File, error) {
	folder, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &fusedFile{File: folder, fuse: f}, nil
}

func (f *fuse) Rename(old, name string) error {
	f.attempt(func() error { return f.FS.Rename(old, name) })
	return nil
}

// Remove spares the disk once the fuse has blown: the manifest there still needs the files that Pebble thinks obsolete.
func (f *fuse) Remove(name string) error {
	if f.err() != nil {
		return nil
	}
	return f.FS.Remove(name)
}

func (f *fuse) Unwrap() vfs.FS { return f.FS }

type fusedFile struct {
	vfs.File
	fuse *fuse
	// A table is read back, so its writes cannot be dropped. Pebble copes with their errors by starting another.
	isTable    bool
	compacting bool
}

func (f *fusedFile) change(change func() error) error {
	if !f.fuse.attempt(change) && f.isTable {
		return f.fuse.err()
	}
	return nil
}

func (f *fusedFile) Write(data []byte) (int, error) {
	// A compaction that does not fit is given up before it blows the fuse, unless a write waits for it.
	if f.compacting && f.fuse.short.Load() && !f.fuse.stalled.Load() && f.fuse.folder.free() < compactionFloor {
		time.Sleep(compactionPause)
		return 0, sinks.ErrNoRoom
	}
	return len(data), f.change(func() error { _, err := f.File.Write(data); return err })
}

// Preallocate is only a hint, and would take the room that an expiry has just made for a log that stays short.
func (f *fusedFile) Preallocate(offset, length int64) error {
	if !f.fuse.folder.ample() {
		return nil
	}
	return f.File.Preallocate(offset, length)
}

func (f *fusedFile) Sync() error     { return f.change(f.File.Sync) }
func (f *fusedFile) SyncData() error { return f.change(f.File.SyncData) }

func (f *fusedFile) SyncTo(length int64) (full bool, err error) {
	err = f.change(func() (err error) { full, err = f.File.SyncTo(length); return err })
	return full, err
}

func (f *fusedFile) Close() error {
	err := f.File.Close()
	return f.change(func() error { return err })
}
