package pebblestore

import (
	"cmp"
	"context"
	"errors"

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
	case <-s.closing:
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
	defer close(s.stopped)
	for {
		select {
		case first := <-s.requests:
			group := s.gather(first)
			err := s.commit(group)
			// Conflicts and repeats wait for the sync too: they were judged on data that it makes durable.
			for _, write := range group {
				write.answer <- cmp.Or(err, write.outcome)
			}
		case <-s.closing:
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
	shortage := s.checkSpace()
	if err := s.recoverIfFailed(); err != nil {
		return errors.Join(err, shortage)
	}
	for _, write := range group {
		if shortage != nil && !onlyDeletes(write.batches) {
			write.outcome = shortage
			continue
		}
		write.outcome = s.db.applyAll(write.namespace, write.batches)
	}
	return s.db.sync()
}
