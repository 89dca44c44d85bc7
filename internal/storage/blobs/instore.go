package blobs

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/svcmap/svcmap/sinks"
)

// Namespace holds the blobs of InStore, under one id.
const (
	Namespace = "blobs"
	id        = "0"
)

// InStore is a Store within a member's store. Each name is also a key of its own, with the size, so that listing reads no content.
type InStore struct{ Store sinks.Store }

func nameKey(name string) []byte    { return []byte("n" + name) }
func contentKey(name string) []byte { return []byte("c" + name) }

// Put implements Store. The content must not be empty.
func (s InStore) Put(ctx context.Context, name string, content []byte) error {
	size := binary.AppendVarint(nil, int64(len(content)))
	return s.Store.Write(ctx, Namespace, sinks.Batch{ID: id, Puts: []sinks.Entry{{Key: nameKey(name), Value: size}, {Key: contentKey(name), Value: content}}})
}

// Get implements Store.
func (s InStore) Get(ctx context.Context, name string) ([]byte, error) {
	values, err := s.Store.Get(ctx, Namespace, id, contentKey(name))
	if err != nil {
		return nil, err
	}
	if values[0] == nil {
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return values[0], nil
}

// List implements Store.
func (s InStore) List(ctx context.Context, from, to string) ([]string, error) {
	return Names(s.Entries(ctx, from, to))
}

// Entries implements Store.
func (s InStore) Entries(ctx context.Context, from, to string) (entries []Entry, err error) {
	for entry, err := range sinks.All(ctx, s.Store, Namespace, id, sinks.Range{From: nameKey(from), To: nameKey(to)}) {
		if err != nil {
			return nil, err
		}
		size, _ := binary.Varint(entry.Value)
		entries = append(entries, Entry{Name: string(entry.Key[1:]), Size: size})
	}
	return entries, nil
}

// Delete implements Store.
func (s InStore) Delete(ctx context.Context, name string) error {
	return s.Store.Write(ctx, Namespace, sinks.Batch{ID: id, Deletes: []sinks.Range{sinks.Only(nameKey(name)), sinks.Only(contentKey(name))}})
}
