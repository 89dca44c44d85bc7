package routed

import (
	"context"
	"errors"
)

// OpenToRestore opens an engine that is empty, or holds a part of the backup with that name, and keeps it from opening
// as a store until FinishRestore. Check is called first if it is empty, and may refuse.
func OpenToRestore(ctx context.Context, engine Engine, backup string, check func() error) (*Store, error) {
	if err := markRestoring(ctx, engine, backup, check); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return open(ctx, engine, &pool{}, backup)
}

// markRestoring raises the epoch, which stops an earlier restore that is still running.
func markRestoring(ctx context.Context, engine Engine, backup string, check func() error) error {
	mapping, stored, err := readMapping(ctx, engine)
	switch {
	case err != nil:
	case stored == nil:
		if err = requireEmpty(ctx, engine); err == nil {
			err = check()
		}
	case mapping.Restoring == "":
		err = refuse("%s is not empty", engine.Label)
	case mapping.Restoring != backup:
		err = refuse("%s holds an unfinished restore of %s; finish that, or empty it", engine.Label, mapping.Restoring)
	}
	if err != nil {
		return err
	}
	mapping.Version++
	mapping.Epoch++
	mapping.Restoring = backup
	_, err = swapRecord(ctx, engine, mappingKey, stored, mapping)
	return refuseRace(err)
}

// FinishRestore makes the engine a store. This one is then good only for Close.
func (s *Store) FinishRestore(ctx context.Context) error {
	r := s.route.Load()
	next := r.clone()
	next.Version++
	next.Restoring = ""
	_, err := swapRecord(ctx, r.home(), mappingKey, r.stored, next)
	return refuseRace(err)
}
