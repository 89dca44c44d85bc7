package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
)

// AfterAllNames ends a listing of all blobs.
const AfterAllNames = "\U0010FFFF"

// Where the members keep the holds of backups in progress, and the deletions that wait for those.
const (
	namespace, id          = "_backups", "0"
	holdPrefix, deferredAt = "h", "d"
)

// Blobs is a blobs.Store that keeps still for backups, whichever member takes them. While a backup fixes its instant,
// Put waits; until it ends, a deleted blob is only hidden.
type Blobs struct {
	blobs.Store
	// Shared is the store that all members have.
	Shared sinks.Store
}

func deferredKey(name string) []byte { return []byte(deferredAt + name) }

func (b *Blobs) scan(ctx context.Context, keys sinks.Range) (entries []sinks.Entry, err error) {
	for entry, err := range sinks.All(ctx, b.Shared, namespace, id, keys) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Put implements blobs.Store.
func (b *Blobs) Put(ctx context.Context, name string, content []byte) error {
	for {
		holds, err := b.holds(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(holds, stopsPuts) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	deferred, err := b.Shared.Get(ctx, namespace, id, deferredKey(name))
	if err != nil {
		return err
	}
	if deferred[0] != nil {
		return fmt.Errorf("%s cannot be written until a backup has ended and its deletion is done", name)
	}
	return b.Store.Put(ctx, name, content)
}

// Delete implements blobs.Store.
func (b *Blobs) Delete(ctx context.Context, name string) error {
	holds, err := b.holds(ctx)
	if err != nil {
		return err
	}
	if len(holds) == 0 {
		return b.Store.Delete(ctx, name)
	}
	return b.Shared.Write(ctx, namespace, sinks.Batch{ID: id, Puts: []sinks.Entry{{Key: deferredKey(name), Value: []byte{1}}}})
}

// Entries implements blobs.Store.
func (b *Blobs) Entries(ctx context.Context, from, to string) ([]blobs.Entry, error) {
	hidden, err := b.hidden(ctx, from, to)
	if err != nil {
		return nil, err
	}
	return b.entriesBut(ctx, hidden, from, to)
}

// hidden holds the names whose deletion waits.
func (b *Blobs) hidden(ctx context.Context, from, to string) (map[string]bool, error) {
	deferred, err := b.scan(ctx, sinks.Range{From: deferredKey(from), To: deferredKey(to)})
	hidden := map[string]bool{}
	for _, entry := range deferred {
		hidden[string(entry.Key[len(deferredAt):])] = true
	}
	return hidden, err
}

func (b *Blobs) entriesBut(ctx context.Context, hidden map[string]bool, from, to string) ([]blobs.Entry, error) {
	entries, err := b.Store.Entries(ctx, from, to)
	return slices.DeleteFunc(entries, func(entry blobs.Entry) bool { return hidden[entry.Name] }), err
}

// List implements blobs.Store.
func (b *Blobs) List(ctx context.Context, from, to string) ([]string, error) {
	return blobs.Names(b.Entries(ctx, from, to))
}

// Sweep does the deletions that waited, unless a backup is in progress. One that begins later does not list them.
func (b *Blobs) Sweep(ctx context.Context) error {
	deferred, err := b.scan(ctx, sinks.Prefix([]byte(deferredAt)))
	if err != nil || len(deferred) == 0 {
		return err
	}
	if holds, err := b.holds(ctx); err != nil || len(holds) > 0 {
		return err
	}
	for _, entry := range deferred {
		if err := b.Store.Delete(ctx, string(entry.Key[len(deferredAt):])); err != nil {
			return err
		}
		if err := b.Shared.Write(ctx, namespace, sinks.Batch{ID: id, Deletes: []sinks.Range{sinks.Only(entry.Key)}}); err != nil {
			return err
		}
	}
	return nil
}
