package lane

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// retriesPerRound bounds how long live traffic waits for segments that were set aside.
	retriesPerRound  = 64
	longestAsideRest = 5 * time.Minute
	// discardedFeed stands in a gap for the feed, where an operator has given up segments.
	discardedFeed = "discarded"
)

// aside paces the new tries of segments that were set aside. They take turns, so that one which can never be merged
// does not keep back the others.
type aside struct {
	pause.Rest
	// after is the key of the last one that failed.
	after []byte
}

// setAside lets the lane go on without a segment. The ledger comes first, so that no answer misses both.
func (s *shell) setAside(ctx context.Context, segment inbox.Item, failure error) error {
	s.env.Logger.Error("a segment that keeps failing is set aside", "lane", s.lane, "error", failure)
	s.ledger.Aside = s.withAside(s.ledger.Aside, segment)
	s.ledger.Aside.Why = reason(failure)
	if err := s.save(ctx); err != nil {
		return err
	}
	s.aside.Failed(time.Now(), shortestRest, longestAsideRest)
	return inbox.SetAside(ctx, s.env.Store, segment)
}

func (s *shell) withAside(sum *messages.SetAside, segment inbox.Item) *messages.SetAside {
	return &messages.SetAside{
		Segments:    sum.GetSegments() + 1,
		Windows:     rollup.DecodeRuns(sum.GetWindows()).Union(segment.Lacking()).Encode(),
		OldestCause: min(cmp.Or(sum.GetOldestCause(), inbox.Never), segment.Cause),
		Why:         sum.GetWhy(),
	}
}

// sumUpAside makes the ledger say what the inboxes hold.
func (s *shell) sumUpAside(ctx context.Context) error {
	if s.ledger.Aside == nil {
		return nil
	}
	var sum *messages.SetAside
	for number := range layout.Inboxes {
		for entry, err := range sinks.All(ctx, s.env.Store, layout.Segments, layout.ID(number), s.lane.Aside()) {
			if err != nil {
				return err
			}
			segment, err := inbox.ReadItem(number, entry)
			if err != nil {
				return err
			}
			sum = s.withAside(sum, segment)
			sum.Why = s.ledger.Aside.Why
		}
	}
	s.ledger.Aside = sum
	return nil
}

// retryAside merges segments that were set aside, one at a time. Unless it is told to, it stops at the first failure.
func (r *round) retryAside(ctx context.Context) error {
	if r.ledger.Aside == nil || !r.Retry && time.Now().Before(r.aside.Until) {
		return nil
	}
	r.unsaved = true
	keys := r.lane.Aside()
	limit := itemsPerInbox
	if !r.Retry && r.aside.after != nil {
		keys.From = sinks.Only(r.aside.after).To
	}
	if !r.Retry {
		limit = retriesPerRound / layout.Inboxes
	}
	r.aside.after = nil
	segments, _, err := inbox.List(ctx, r.env.Store, inbox.Every, keys, limit)
	if err != nil {
		return err
	}
	slices.SortFunc(segments, func(a, b inbox.Item) int { return bytes.Compare(a.Key, b.Key) })
	for _, segment := range segments {
		failure, err := r.merge(ctx, []inbox.Item{segment})
		if err != nil {
			return err
		}
		if failure == nil {
			r.aside.Rest = pause.Rest{}
			continue
		}
		if r.Discard {
			if err := r.discard(ctx, segment); err != nil {
				return err
			}
			continue
		}
		r.aside.Failed(time.Now(), shortestRest, longestAsideRest)
		r.aside.after = segment.Key
		if !r.Retry {
			break
		}
	}
	return r.sumUpAside(ctx)
}

// discard gives up a segment for good. Answers keep a gap for its windows.
func (r *round) discard(ctx context.Context, segment inbox.Item) error {
	_, err := catalog.Update(ctx, r.env.Store, r.stage.Layer(), func(manifest *rollup.Manifest) bool {
		manifest.Lost[discardedFeed] = manifest.Lost[discardedFeed].Union(segment.Lacking())
		return true
	})
	if err != nil {
		return err
	}
	r.env.Logger.Warn("a segment that was set aside is discarded", "lane", r.lane)
	return inbox.Delete(ctx, r.env.Store, []*messages.PendingSegment{segment.Segment()})
}
