package admin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// followingBlobs are in the data folder, and follow the store when it leaves there.
type followingBlobs struct {
	folder, inStore blobs.Store
	outgrown        func() bool
	// moving keeps changes out while a blob is moved. Readers look first where it comes from, and so cannot miss it.
	moving sync.RWMutex
}

func (f *followingBlobs) Put(ctx context.Context, name string, content []byte) error {
	f.moving.RLock()
	defer f.moving.RUnlock()
	if !f.outgrown() {
		return f.folder.Put(ctx, name, content)
	}
	return f.putInStore(ctx, name, content)
}

func (f *followingBlobs) putInStore(ctx context.Context, name string, content []byte) error {
	if err := f.inStore.Put(ctx, name, content); err != nil {
		return err
	}
	return f.folder.Delete(ctx, name)
}

func (f *followingBlobs) Get(ctx context.Context, name string) ([]byte, error) {
	content, err := f.folder.Get(ctx, name)
	if errors.Is(err, blobs.ErrNotFound) && f.outgrown() {
		return f.inStore.Get(ctx, name)
	}
	return content, err
}

func (f *followingBlobs) Entries(ctx context.Context, from, to string) ([]blobs.Entry, error) {
	entries, err := f.folder.Entries(ctx, from, to)
	if err != nil || !f.outgrown() {
		return entries, err
	}
	moved, err := f.inStore.Entries(ctx, from, to)
	entries = append(entries, moved...)
	slices.SortFunc(entries, func(a, b blobs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b blobs.Entry) bool { return a.Name == b.Name }), err
}

func (f *followingBlobs) List(ctx context.Context, from, to string) ([]string, error) {
	return blobs.Names(f.Entries(ctx, from, to))
}

func (f *followingBlobs) Delete(ctx context.Context, name string) error {
	f.moving.RLock()
	defer f.moving.RUnlock()
	if err := f.folder.Delete(ctx, name); err != nil || !f.outgrown() {
		return err
	}
	return f.inStore.Delete(ctx, name)
}

// moveAll empties the folder into the store.
func (f *followingBlobs) moveAll(ctx context.Context) error {
	f.moving.Lock() // A Put may have chosen the folder a moment ago.
	names, err := f.folder.List(ctx, "", backup.AfterAllNames)
	f.moving.Unlock()
	for i := 0; i < len(names) && err == nil; i++ {
		err = f.move(ctx, names[i])
	}
	return err
}

func (f *followingBlobs) move(ctx context.Context, name string) error {
	f.moving.Lock()
	defer f.moving.Unlock()
	content, err := f.folder.Get(ctx, name)
	if errors.Is(err, blobs.ErrNotFound) || err == nil && len(content) == 0 {
		return nil // deleted meanwhile, or not one of svcmap's
	}
	if err != nil {
		return err
	}
	return f.putInStore(ctx, name, content)
}
