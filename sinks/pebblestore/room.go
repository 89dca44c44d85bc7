package pebblestore

import (
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/svcmap/svcmap/sinks"
)

// Ballast is files that only take up space, to be given up when something else has filled the disk and the database
// must be opened. A running store gives up only the first, since whatever filled the disk may take that space too.
var ballast = []string{"ballast-1", "ballast-2"}

// openingSlack is what opening the database takes beyond one write buffer.
const openingSlack = 16 << 20

// folder is the store's place on its disk.
type folder struct {
	disk    vfs.FS
	path    string
	reserve uint64
	// opening is what it takes to open the database, which rewrites its log as tables.
	opening uint64
}

// free is the most there can be on a file system that cannot tell. That is still guarded by the fuse.
func (f folder) free() uint64 {
	usage, err := f.disk.GetDiskUsage(f.path)
	if err != nil || usage.TotalBytes == 0 {
		return math.MaxUint64
	}
	return usage.AvailBytes
}

func (f folder) shortage() error {
	if free := f.free(); free < f.reserve {
		return fmt.Errorf("%w: the disk is nearly full: %s has %d MiB free, and needs %d MiB",
			sinks.ErrNoRoom, f.path, free>>20, f.reserve>>20)
	}
	return nil
}

// ample reports whether space can be set aside without coming near the reserve.
func (f folder) ample() bool { return f.free() >= f.reserve+2*f.opening }

// makeRoomToOpen gives up as much of the ballast as it must, and reports whether there is room.
func (f folder) makeRoomToOpen(names []string) bool {
	for _, name := range names {
		if f.free() < f.opening {
			_ = f.disk.Remove(f.disk.PathJoin(f.path, name)) // It may be gone already.
		}
	}
	return f.free() >= f.opening-openingSlack/2
}

// restoreBallast makes what is missing of it, if the disk has plenty of room.
func (f folder) restoreBallast() error {
	for _, name := range ballast {
		if f.free() == math.MaxUint64 || !f.ample() {
			return nil
		}
		path := f.disk.PathJoin(f.path, name)
		if _, err := f.disk.Stat(path); err == nil {
			continue
		}
		file, err := f.disk.Create(path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Preallocate(0, int64(f.opening)), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Room implements sinks.Engine.
func (s *Store) Room() error {
	if err := s.folder.shortage(); err != nil {
		return err
	}
	if failure := s.failure.Load(); failure != nil {
		return fmt.Errorf("%w: %w", sinks.ErrNoRoom, *failure)
	}
	return nil
}
