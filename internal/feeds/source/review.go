package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
)

// reviewsAtOnce bounds the memory of claims, which may be large.
const reviewsAtOnce = 64

// Reviewer says what becomes of a claim.
type Reviewer func(ctx context.Context, name string, value []byte) (Reviewed, error)

// Reviewed is a claim's new value, or nil to forget it, and when to look at it again, if ever.
type Reviewed struct {
	Value []byte
	Again time.Time
	// Forget names other claims of its group that go at the same time.
	Forget []string
}

// Review goes through the claims whose Claim.Review has come. Those that change meanwhile are left for the next time.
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
		reviewed, err := reviewer(ctx, name, values[i])
		if err != nil {
			return err
		}
		batch.Puts = appendReview(batch.Puts, name, reviewed.Again)
		if bytes.Equal(reviewed.Value, values[i]) {
			continue
		}
		batch.If = append(batch.If, sinks.Entry{Key: keys[i], Value: values[i]})
		if reviewed.Value == nil {
			batch.Deletes = append(batch.Deletes, sinks.Only(keys[i]))
		} else {
			batch.Puts = append(batch.Puts, sinks.Entry{Key: keys[i], Value: reviewed.Value})
		}
		for _, other := range reviewed.Forget {
			batch.Deletes = append(batch.Deletes, sinks.Only(layout.Claim(other)))
		}
	}
	if err := s.env.Store.Write(ctx, layout.Segments, batch); !errors.Is(err, sinks.ErrConflict) {
		return err
	}
	return nil
}

func appendReview(puts []sinks.Entry, name string, at time.Time) []sinks.Entry {
	if at.IsZero() {
		return puts
	}
	return append(puts, sinks.Entry{Key: layout.Review(at, name), Value: []byte{1}})
}
