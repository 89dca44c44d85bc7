package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks/engines"
)

// Target is where a backup is restored to.
type Target struct {
	Store engines.Config
	// Blobs is nil if they go into the store. BlobsName is what the operator calls their place.
	Blobs     blobs.Store
	BlobsName string
}

// Restore fills an empty target, or finishes an earlier attempt with the same backup. Until it has succeeded, the
// target does not open as a store.
func (r *Reader) Restore(ctx context.Context, target Target) (err error) {
	place := cmp.Or(target.BlobsName, "the default place")
	attempt := fmt.Sprintf("the backup of %s (%s) with its blobs in %s", r.Taken.Format(time.RFC3339), r.ID, place)
	store, err := engines.OpenToRestore(ctx, target.Store, attempt, func() error {
		if target.Blobs == nil {
			return nil
		}
		names, err := target.Blobs.List(ctx, "", AfterAllNames)
		if len(names) > 0 {
			return fmt.Errorf("%s already holds blobs, such as %s", place, names[0])
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if target.Blobs == nil {
		target.Blobs = blobs.InStore{Store: store}
	}
	if err := r.CopyTo(ctx, store, target.Blobs); err != nil {
		return fmt.Errorf("%w; the store will not open until the restore is run again to its end", err)
	}
	return store.Router.FinishRestore(ctx)
}
