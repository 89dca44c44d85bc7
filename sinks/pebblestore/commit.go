package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// maxGroup bounds how many writes the first of a group waits for.
const maxGroup = 256

type request struct {
	namespace string
	batches   []sinks.Batch
	outcome   error
	answer    chan error
}

// Write implements sinks.Store.
func (s *Store) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if err := cmp.Or(ctx.Err(), rules.ValidateWrite(namespace, batches)); err != nil {
		return err
	}
	write := &request{namespace: namespace, batches: batches, answer: make(chan error, 1)}
	select {
	case s.requests <- write:
	case <-s.closing.Done():
		return sinks.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-write.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) commitLoop() {
	for checks := time.Tick(checkEvery); ; {
		select {
		case <-checks:
			s.tend()
		case first := <-s.requests:
			group := s.gather(first)
			err := s.commit(group)
			// Conflicts and repeats wait for the sync too: they were judged on data that it makes durable.
			for _, write := range group {
				write.answer <- cmp.Or(err, write.outcome)
			}
		case <-s.closing.Done():
			return
		}
	}
}

// gather takes the writes that queued up during the last sync.
func (s *Store) gather(first *request) []*request {
	group := []*request{first}
	for len(group) < maxGroup {
		select {
		case next := <-s.requests:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

func (s *Store) commit(group []*request) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if err := s.checkDisk(); err != nil {
		return errors.Join(err, s.folder.shortage())
	}
	for _, write := range group {
		write.outcome = s.db.applyAll(write.namespace, write.batches)
	}
	err := s.db.sync()
	// Only now has the readers' snapshot let go of what was deleted.
	s.garbage.add(s.db.deleted...)
	s.db.deleted = nil
	return err
}
