package source

import (
	"context"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// reviewsAtOnce bounds the memory of claims, which may be large.
const reviewsAtOnce = 64

// Reviewer says what becomes of a claim: its new value, or nil to forget it, and when to look at it again, if ever.
type Reviewer func(name string, value []byte) (kept []byte, again time.Time)

// Review goes through the claims whose Claim.Review has come. Nothing else may change such a claim.
func (s *Source) Review(ctx context.Context, reviewer Reviewer) error {
	for inbox := range layout.Inboxes {
		for due := layout.ReviewsBefore(s.env.History.Trusted()); due.From != nil; {
			page, err := s.env.Store.Scan(ctx, layout.Segments, layout.ID(inbox), due, reviewsAtOnce)
			if err == nil && len(page.Entries) > 0 {
				err = s.review(ctx, layout.ID(inbox), page.Entries, reviewer)
			}
			if err != nil {
				return fmt.Errorf("review idempotency keys: %w", err)
			}
			due.From = page.Next
		}
	}
	return nil
}

func (s *Source) review(ctx context.Context, inbox string, due []sinks.Entry, reviewer Reviewer) error {
	keys := make([][]byte, len(due))
	for i, entry := range due {
		keys[i] = layout.Claim(layout.ReviewOf(entry.Key))
	}
	values, err := s.env.Store.Get(ctx, layout.Segments, inbox, keys...)
	if err != nil {
		return err
	}
	batch := sinks.Batch{ID: inbox}
	for i, entry := range due {
		batch.Deletes = append(batch.Deletes, sinks.Only(entry.Key))
		if values[i] == nil {
			continue
		}
		name := layout.ReviewOf(entry.Key)
		kept, again := reviewer(name, values[i])
		if kept == nil {
			batch.Deletes = append(batch.Deletes, sinks.Only(keys[i]))
			continue
		}
		batch.Puts = appendReview(append(batch.Puts, sinks.Entry{Key: keys[i], Value: kept}), name, again)
	}
	return s.env.Store.Write(ctx, layout.Segments, batch)
}

func appendReview(puts []sinks.Entry, name string, at time.Time) []sinks.Entry {
	if at.IsZero() {
		return puts
	}
	return append(puts, sinks.Entry{Key: layout.Review(at, name), Value: []byte{1}})
}
