// Package lane is the shell that runs one shard of one stage, round a core that the stage supplies. A lane has its own
// inbox, ledger, fence and pace, and waits for no other.
//
// A round merges pending segments, and then derives the windows that are out of date. After any failure the lane
// begins a new epoch: it undoes the merge that was under way, and forgets all that it had cached.
package lane

import (
	"context"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// Stage describes the lanes of one kind.
type Stage struct {
	layout.Stage
	// New returns the core for one epoch of a lane. It does no I/O.
	New func(layout.Lane) Core
	// ColdReach, if set, says which windows deriving a period may read from the cold tier.
	ColdReach func(topology.Period) topology.Range
	// WindowsPerRound bounds how long live traffic waits for a backfill.
	WindowsPerRound int
}

// Core is a stage's own logic. It is dropped after any error. It writes with the turn that it is given.
type Core interface {
	// Derive brings the sheets of some windows of one period up to date. It passes on all that it leaves to be written.
	Derive(ctx context.Context, work *Work, emit func(*messages.Derived) error) error
}

// Work is what a core is to derive.
type Work struct {
	Turn     *messages.Turn
	Manifest *rollup.Manifest
	// Notices has one for each window, in order.
	Notices []*messages.Notice
}

// Merger is the core of a layer.
type Merger interface {
	// Merge returns once the parts are durable, with the windows that they have put out of date.
	Merge(ctx context.Context, merges []*messages.Merge) ([]topology.Window, error)
}

// Recoverer is a Merger that has something to clear up after a merge that may be durable in part. Its segments will
// be merged again, in another round.
type Recoverer interface {
	// Recover returns the windows that are out of date all the same.
	Recover(ctx context.Context, turn *messages.Turn, round uint64, windows []topology.Window) ([]topology.Window, error)
}

// Cache is a core that keeps some of the store in memory.
type Cache interface {
	Bytes() int
	Forget()
}

// Expirer is a core whose spans or samples expire before its edges do.
type Expirer interface {
	ExpireDetail(ctx context.Context, turn *messages.Turn, span topology.Range) error
}
