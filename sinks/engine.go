package sinks

import (
	"cmp"
	"context"
	"fmt"
)

// Space names the sorted map of one id.
type Space struct{ Namespace, ID string }

// Compare orders spaces by namespace, and then by id.
func (s Space) Compare(other Space) int {
	return cmp.Or(cmp.Compare(s.Namespace, other.Namespace), cmp.Compare(s.ID, other.ID))
}

// Span is a range of keys in a space.
type Span struct {
	Space
	Keys Range
}

// Usage is the bytes that an engine takes on its disk, overheads included, and those it may yet take.
type Usage struct {
	Used int64
	// Free is negative if the engine cannot tell.
	Free int64
}

// View is a store that can say what it holds.
type View interface {
	Store
	// Spaces lists, in any order, every space that held a key throughout the call. It may list empty ones too.
	Spaces(ctx context.Context) ([]Space, error)
}

// Engine is a store with what backups, migrations and the status need. Ingestion and queries use none of it.
type Engine interface {
	View
	// Export is a Scan of several ranges, which rise and do not overlap, that also gives each entry's token.
	Export(ctx context.Context, space Space, ranges []Range, limit int) (Page, error)
	// Sizes estimates the bytes in each span, in a time that does not grow with them.
	Sizes(ctx context.Context, spans []Span) ([]int64, error)
	Usage(ctx context.Context) (Usage, error)
	// Room returns, without waiting, an ErrNoRoom while the engine should be given no new data. It still tries every
	// write, so that what it holds can be worked off and deleted.
	Room() error
	// Purge drops from the disk what was replaced or deleted in a small space, as far as the engine can.
	Purge(ctx context.Context, space Space) error
	// Snapshot returns a read-only view of one instant, to be closed. Unless whileHeld is nil, no write of any process
	// is applied from that instant until whileHeld returns, which must be within seconds.
	// An engine that has no such instant returns errors.ErrUnsupported, which rules out backups and nothing else.
	Snapshot(ctx context.Context, whileHeld func() error) (View, error)
}

// ReadOnly gives a snapshot its Write.
type ReadOnly struct{}

// Write implements Store.
func (ReadOnly) Write(context.Context, string, ...Batch) error {
	return fmt.Errorf("%w: a snapshot cannot be written", ErrInvalid)
}

// Swap is the batch that changes one key from one value to another; nil is absent.
func Swap(id string, key, from, to []byte) Batch {
	batch := Batch{ID: id, If: []Entry{{Key: key, Value: from}}}
	if to == nil {
		batch.Deletes = []Range{Only(key)}
	} else {
		batch.Puts = []Entry{{Key: key, Value: to}}
	}
	return batch
}
