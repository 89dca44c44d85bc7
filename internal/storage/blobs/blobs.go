// Package blobs keeps whole files by name: in a folder, in the member's store, or in an S3 bucket.
package blobs

import (
	"context"
	"io/fs"
	"slices"
	"strings"
)

// ErrNotFound means that no blob has the name.
var ErrNotFound = fs.ErrNotExist

// Store is safe for concurrent use. Names are paths with slashes, made by the program.
type Store interface {
	// Put replaces the blob wholly or not at all, and returns nil once it is durable. The store may keep the content.
	Put(ctx context.Context, name string, content []byte) error
	Get(ctx context.Context, name string) ([]byte, error)
	// List returns, sorted, the names from one up to, and not including, another.
	List(ctx context.Context, from, to string) ([]string, error)
	// Entries is List with sizes.
	Entries(ctx context.Context, from, to string) ([]Entry, error)
	// Delete succeeds also if there is no such blob.
	Delete(ctx context.Context, name string) error
}

// Entry is a blob's name, and its size in bytes.
type Entry struct {
	Name string
	Size int64
}

func sorted(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// Names turns the result of Entries into that of List.
func Names(entries []Entry, err error) ([]string, error) {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names, err
}
