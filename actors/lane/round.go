package lane

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// itemsPerInbox bounds the pending work that one round takes on.
const itemsPerInbox = 512

// round is the work on one Advance.
type round struct {
	*shell
	*messages.Advance
	manifest *rollup.Manifest
	advanced *messages.Advanced
	// notices holds those that were taken in, and onward those for other lanes.
	notices []inbox.Item
	onward  []sinks.Entry
	// unsaved is set once the ledger must be saved at the end.
	unsaved bool
	// probed holds the outcome of the round's one look at the cold tier.
	probed *error
}

func (r *round) run(ctx context.Context) error {
	items, more, err := inbox.List(ctx, r.env.Store, r.Inboxes, r.lane.Pending(), itemsPerInbox)
	if err != nil {
		return err
	}
	r.advanced.Behind = more
	slices.SortStableFunc(items, func(a, b inbox.Item) int { return cmp.Compare(a.Cause, b.Cause) })
	var segments []inbox.Item
	for _, item := range items {
		if item.Notice == nil {
			segments = append(segments, item)
		} else {
			r.notices = append(r.notices, item)
		}
	}
	began := time.Now()
	if err := r.mergePending(ctx, segments); err != nil {
		return err
	}
	if err := r.retryAside(ctx); err != nil {
		return err
	}
	for _, item := range r.notices {
		r.waiting.notice(item.Cause, item.Notice)
	}
	if len(items) > 0 {
		r.backfill.merged(began, time.Now())
	}
	failed := false
	if r.Pace != messages.Advance_MERGE_ONLY {
		failed = r.deriveDue(ctx, r.earliest())
	}
	if err := r.finish(ctx); err != nil {
		return err
	}
	if failed {
		r.core = nil
	}
	return nil
}

// earliest is the first window that the round is to derive.
func (r *round) earliest() topology.Window {
	if r.Pace == messages.Advance_AWAITED {
		return 0
	}
	return r.backfill.earliest(time.Now(), r.env.Now())
}

// finish stores what is left to do and what others must do, and only then deletes what led to it.
func (r *round) finish(ctx context.Context) error {
	if !r.unsaved && len(r.notices) == 0 && r.ledger.Failure == "" {
		return nil
	}
	r.advanced.Notified = len(r.onward) > 0
	r.ledger.Failure = ""
	r.noteFailing()
	if err := r.save(ctx, r.onward...); err != nil {
		return err
	}
	done := make([]*messages.PendingSegment, len(r.notices))
	for i, item := range r.notices {
		done[i] = item.Segment()
	}
	return inbox.Delete(ctx, r.env.Store, done)
}

func (s *shell) save(ctx context.Context, with ...sinks.Entry) error {
	return s.saveWith(ctx, sinks.Batch{Puts: with})
}

// saveWith stores the ledger, the waiting windows and a batch together.
func (s *shell) saveWith(ctx context.Context, batch sinks.Batch) error {
	if err := s.waiting.addChanges(&batch); err != nil {
		return err
	}
	windows, oldest := s.waiting.summary()
	s.ledger.Waiting = windows.Encode()
	s.ledger.OldestCause = oldest
	return s.ledger.Save(ctx, batch)
}
