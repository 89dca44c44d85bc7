package pebblestore

import (
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// checkEvery is how often an idle store looks at its disk.
const checkEvery = time.Second

// checkDisk returns nil if the database takes writes. Only the committer calls it.
func (s *Store) checkDisk() error {
	short := s.folder.shortage() != nil
	if short && !s.short.Load() {
		s.garbage.add(everything())
	}
	s.short.Store(short)
	if err := s.recoverIfFailed(); err != nil {
		s.failure.Store(&err)
		return err
	}
	s.failure.Store(nil)
	return nil
}

// tend does for an idle store what writes would, since a refusal may have stopped them all.
func (s *Store) tend() {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.checkDisk() == nil {
		s.restoreBallast()
	}
}

func (s *Store) restoreBallast() {
	if err := s.folder.restoreBallast(); err != nil {
		s.options.Logger.Debug("the store has no ballast", "error", err)
	}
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
	if !s.folder.makeRoomToOpen(ballast[:1]) || s.probeDisk() != nil {
		return failure
	}
	return s.reopen(failure)
}

func (s *Store) probeDisk() error {
	name := s.options.FS.PathJoin(s.folder.path, "probe")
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
	s.db, s.absence = s.openDatabase()
	if s.absence == nil {
		s.options.Logger.Info("the disk works again, and writes are accepted")
	}
	return s.absence
}
