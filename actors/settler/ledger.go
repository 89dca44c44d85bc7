package settler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// The most that one round takes on, which bounds its time and memory.
const (
	segmentsPerInbox = 1024
	windowsPerRound  = intermediary.WindowsPerRound
)

// ledger is the settler's stored state. Each save is conditional, so of two settlers only one gets on.
type ledger struct {
	*messages.Ledger
	store  sinks.Store
	stored []byte
	// earliest is the first window that may be picked.
	earliest uint32
}

// Shards returns how many actors share a window in this store. A new store takes the number that is wanted.
func Shards(ctx context.Context, store sinks.Store, wanted int) (int, error) {
	for {
		l, err := readLedger(ctx, store)
		if err != nil || l.stored != nil {
			return int(l.Shards), err
		}
		l.Shards = uint32(wanted)
		if err := l.save(ctx); !errors.Is(err, sinks.ErrConflict) {
			return wanted, err
		}
	}
}

func readLedger(ctx context.Context, store sinks.Store) (l *ledger, err error) {
	l = &ledger{Ledger: &messages.Ledger{}, store: store}
	if l.stored, err = layout.Ledger().Get(ctx, store); err != nil {
		return l, err
	}
	return l, proto.Unmarshal(l.stored, l.Ledger)
}

func (l *ledger) save(ctx context.Context) error {
	encoded, err := proto.Marshal(l.Ledger)
	if err != nil {
		return err
	}
	if err := layout.Ledger().Swap(ctx, l.store, l.stored, encoded); err != nil {
		return fmt.Errorf("save the ledger: %w", err)
	}
	l.stored = encoded
	return nil
}

// open fixes the work of the next round.
func (l *ledger) open(ctx context.Context, segments []*messages.Segment, derive bool) error {
	l.Round++
	l.Open = true
	l.Segments = segments
	l.Deriving = nil
	var parts []*messages.WindowShard
	for _, segment := range segments {
		parts = append(parts, segment.Parts...)
	}
	l.postpone(parts)
	if derive {
		l.pick()
	}
	return l.save(ctx)
}

type windowShard struct{ layer, window, shard uint32 }

func keyOf(w *messages.WindowShard) windowShard { return windowShard{w.Layer, w.Window, w.Shard} }

// postpone adds windows to those waiting, unless they wait already or are being derived.
func (l *ledger) postpone(windows []*messages.WindowShard) (added bool) {
	known := map[windowShard]bool{}
	for _, w := range slices.Concat(l.Waiting, l.Deriving) {
		known[keyOf(w)] = true
	}
	for _, w := range windows {
		if !known[keyOf(w)] {
			known[keyOf(w)] = true
			added = true
			l.Waiting = append(l.Waiting, w)
		}
	}
	return added
}

// pick takes the windows that have waited longest, and the two latest, so that a backfill does not hold up live traffic.
func (l *ledger) pick() {
	var latest uint32
	for _, w := range l.Waiting {
		latest = max(latest, w.Window)
	}
	picked := map[uint32]bool{latest: true, latest - 1: true}
	for _, w := range l.Waiting {
		if len(picked) < windowsPerRound && w.Window >= l.earliest {
			picked[w.Window] = true
		}
	}
	waiting := l.Waiting
	l.Waiting = nil
	for _, w := range waiting {
		if picked[w.Window] && w.Window >= l.earliest {
			l.Deriving = append(l.Deriving, w)
		} else {
			l.Waiting = append(l.Waiting, w)
		}
	}
}

func (l *ledger) close(ctx context.Context) error {
	l.Open = false
	l.Deriving = nil
	l.Expiring = nil
	if err := l.save(ctx); err != nil {
		return err
	}
	return l.deleteSegments(ctx)
}

// deleteSegments removes those of the last round, which must be gone before pending ones are listed again.
func (l *ledger) deleteSegments(ctx context.Context) error {
	if len(l.Segments) == 0 {
		return nil
	}
	var deletes [layout.Inboxes][]sinks.Range
	for _, segment := range l.Segments {
		deletes[segment.Inbox] = append(deletes[segment.Inbox], sinks.Only(layout.Mark(segment)))
		for _, part := range segment.Parts {
			deletes[segment.Inbox] = append(deletes[segment.Inbox], sinks.Only(layout.Part(segment, part)))
		}
	}
	var batches []sinks.Batch
	for inbox, keys := range deletes {
		if len(keys) > 0 {
			batches = append(batches, sinks.Batch{ID: layout.ID(inbox), Deletes: keys})
		}
	}
	if err := l.store.Write(ctx, layout.Segments, batches...); err != nil {
		return fmt.Errorf("delete merged segments: %w", err)
	}
	return nil
}

// pending lists segments that are not yet merged, and reports whether there are more.
func pending(ctx context.Context, store sinks.Store) (segments []*messages.Segment, more bool, err error) {
	var pages [layout.Inboxes]sinks.Page
	var group errgroup.Group
	for inbox := range pages {
		group.Go(func() (err error) {
			pages[inbox], err = store.Scan(ctx, layout.Segments, layout.ID(inbox), sinks.Prefix(layout.Pending(inbox).Key), segmentsPerInbox)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, false, fmt.Errorf("list pending segments: %w", err)
	}
	for _, page := range pages {
		more = more || page.Next != nil
		for _, entry := range page.Entries {
			segment := &messages.Segment{}
			if err := proto.Unmarshal(entry.Value, segment); err != nil {
				return nil, false, fmt.Errorf("list pending segments: %w", err)
			}
			segments = append(segments, segment)
		}
	}
	return segments, more, nil
}
