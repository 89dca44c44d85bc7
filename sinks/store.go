// Package sinks is the storage contract: a namespace holds ids, and an id holds a sorted map of bytes to bytes.
package sinks

import (
	"context"
	"errors"
	"iter"
)

var (
	// ErrConflict means that a condition of a batch did not hold, so nothing of that batch was written.
	ErrConflict = errors.New("the stored value is not the expected one")
	// ErrInvalid means that a call broke this contract, so nothing of it was done and repeating it cannot help.
	ErrInvalid = errors.New("invalid store request")
	// ErrNoRoom means that an engine's disk is nearly full or failing, or that it has been made read-only. It may pass.
	ErrNoRoom = errors.New("the store cannot take new data")
	// ErrClosed means that the store was used after Close.
	ErrClosed = errors.New("the store is closed")
)

// Limits in bytes, up to which every store accepts a request. They follow from the size of a PostgreSQL index entry.
const (
	MaxNameSize = 255 // of a namespace or an id
	MaxKeySize  = 1024
)

// Store is safe for concurrent use. Keys and values are never empty. Neither side changes a slice once it has passed
// it to the other, so both may keep it.
type Store interface {
	// Write applies the batches, each wholly or not at all, and returns nil once all are durable. Those of one id
	// apply in order; different ids may live in different databases. Reads show only what is durable.
	// After an error any of them may have been applied, except that ErrConflict from a lone batch means it was not.
	Write(ctx context.Context, namespace string, batches ...Batch) error
	// Get returns one value for each key, nil where there is none, as they all stood at one instant.
	Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error)
	// Scan returns one page of the range, in key order: at most limit entries, and limit is at least 1.
	Scan(ctx context.Context, namespace, id string, keys Range, limit int) (Page, error)
	Close() error
}

// Batch is a set of changes under one id. Deletes apply before Puts, and of two puts of a key the later wins.
//
// A batch that requires a key to be absent, and puts only absent keys, may be applied beside others of its id that do
// the same or only delete. The Deletes of each may then miss what the others put.
type Batch struct {
	ID string
	// Token lets a conditional batch be sent again when its answer was lost: if it was applied, and the key of its
	// first condition (which it must put) has not been written since, the repeat succeeds and changes nothing.
	Token string
	// If lists the values that must be stored for the batch to apply. A nil value means that the key is absent.
	// Conditions see the earlier batches of the same Write. Keep their values small: they travel to the engine.
	If      []Entry
	Deletes []Range
	Puts    []Entry
}

// Entry is a key and its value.
type Entry struct {
	Key, Value []byte
	// Token is for copies between engines: Export gives the token that is kept with the key, and a put keeps it.
	Token string
}

// Range is the keys from From up to, and not including, To. A nil bound is open.
type Range struct{ From, To []byte }

// Page is a part of a scan. It may be shorter than the limit though more follows.
type Page struct {
	Entries []Entry
	// Next is the From of the next page, and nil after the last.
	Next []byte
}

// Only is the range that holds just this key.
func Only(key []byte) Range {
	return Range{From: key, To: append(key[:len(key):len(key)], 0)}
}

// Prefix is the range of the keys that start with prefix.
func Prefix(prefix []byte) Range {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return Range{From: prefix, To: append(prefix[:i:i], prefix[i]+1)}
		}
	}
	return Range{From: prefix}
}

const pageSize = 1024

// All yields every entry of the range, page after page. An error is the last thing that it yields.
func All(ctx context.Context, store Store, namespace, id string, keys Range) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for {
			page, err := store.Scan(ctx, namespace, id, keys, pageSize)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if !yield(entry, nil) {
					return
				}
			}
			if page.Next == nil {
				return
			}
			keys.From = page.Next
		}
	}
}
