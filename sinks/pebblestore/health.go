package pebblestore

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/svcmap/svcmap/sinks"
)

func (s *Store) checkSpace() error {
	// A file system that cannot tell its free space is still guarded by the fuse.
	usage, err := s.options.FS.GetDiskUsage(s.dir)
	if err == nil && usage.TotalBytes > 0 && usage.AvailBytes < s.options.ReserveBytes {
		return fmt.Errorf("%w: %s has %d MiB free, and writing needs %d MiB",
			ErrDiskFull, s.dir, usage.AvailBytes>>20, s.options.ReserveBytes>>20)
	}
	return nil
}

// onlyDeletes reports whether each batch deletes, and puts no key but those of its conditions.
func onlyDeletes(batches []sinks.Batch) bool {
	for _, batch := range batches {
		for _, put := range batch.Puts {
			if !slices.ContainsFunc(batch.If, func(c sinks.Entry) bool { return slices.Equal(c.Key, put.Key) }) {
				return false
			}
		}
		if len(batch.Deletes) == 0 {
			return false
		}
	}
	return true
}

// recoverIfFailed returns nil if the database takes writes. The failed one serves reads until the disk passes a probe.
func (s *Store) recoverIfFailed() error {
	failure := s.absence
	if s.db != nil {
		failure = s.db.fuse.err()
	}
	if failure == nil || time.Now().Before(s.nextRecovery) {
		return failure
	}
	s.nextRecovery = time.Now().Add(s.options.RetryInterval)
	if s.checkSpace() != nil || s.probeDisk() != nil {
		return failure
	}
	return s.reopen(failure)
}

func (s *Store) probeDisk() error {
	name := s.options.FS.PathJoin(s.dir, "probe")
	file, err := s.options.FS.Create(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 1<<20))
	return errors.Join(err, file.Sync(), file.Close(), s.options.FS.Remove(name))
}

func (s *Store) reopen(failure error) error {
	s.lifetime.Lock()
	defer s.lifetime.Unlock()
	if err := s.dropDatabase(failure); err != nil {
		s.options.Logger.Warn("closing the failed store", "error", err)
	}
	s.db, s.absence = openDatabase(s.dir, s.options, s.lock)
	if s.absence == nil {
		s.options.Logger.Info("the disk works again, and writes are accepted")
	}
	return s.absence
}
