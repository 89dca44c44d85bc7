package source

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Commit stores the parts and the claims in one write, and returns nil once they are durable. After an error other than
// sinks.ErrConflict, only the stored claims tell whether it happened. It takes credit but does not wait for any.
func (s *Source) Commit(ctx context.Context, encoded Encoded, claims Claims) error {
	id := inbox.NewID()
	segment := &loan{inbox: int(id[0] % layout.Inboxes), cause: inbox.CauseAt(s.env.Now())}
	if len(claims.Changes) > 0 {
		segment.inbox = inboxOf(claims.Group)
	}
	batch := sinks.Batch{ID: layout.ID(segment.inbox)}
	for _, claim := range claims.Changes {
		batch.Token = hex.EncodeToString(id)
		batch.If = append(batch.If, sinks.Entry{Key: layout.Claim(claim.Name), Value: claim.Before})
		batch.Puts = appendReview(append(batch.Puts, sinks.Entry{Key: layout.Claim(claim.Name), Value: claim.After}), claim.Name, claim.Review)
	}
	if err := addSegment(&batch, id, segment, encoded.Parts); err != nil {
		return err
	}
	err := s.write(ctx, batch)
	if len(encoded.Parts) > 0 && !errors.Is(err, sinks.ErrConflict) {
		s.take(segment)
	}
	if err != nil {
		return fmt.Errorf("store the records: %w", err)
	}
	if records := encoded.Records; records != nil {
		s.env.Metrics.Records.WithLabelValues(encoded.Feed, "accepted").Add(float64(records.Accepted))
		for reason, n := range records.Skipped {
			s.env.Metrics.Records.WithLabelValues(encoded.Feed, reason).Add(float64(n))
		}
	}
	return nil
}

// addSegment puts the parts in the batch, with a pending key for each of their lanes.
func addSegment(batch *sinks.Batch, id []byte, segment *loan, parts []Part) error {
	sizes := make(map[*messages.WindowShard]int, len(parts))
	for _, part := range parts {
		key := layout.Part(id, part.At)
		batch.Puts = append(batch.Puts, sinks.Entry{Key: key, Value: part.Value})
		sizes[part.At] = len(part.Value)
		segment.bytes += len(key) + len(part.Value)
	}
	pending, err := inbox.PendingKeys(segment.cause, id, sizes)
	for _, entry := range pending {
		segment.lanes = append(segment.lanes, layout.ReadLaneKey(entry.Key).Lane)
	}
	batch.Puts = append(batch.Puts, pending...)
	return err
}

// write tries a conditional batch twice, because a connection may have gone stale. Its token makes that safe.
func (s *Source) write(ctx context.Context, batch sinks.Batch) error {
	if len(batch.Puts) == 0 {
		return nil
	}
	err := s.env.Store.Write(ctx, layout.Segments, batch)
	if err == nil || batch.Token == "" || errors.Is(err, sinks.ErrConflict) {
		return err
	}
	select {
	case <-ctx.Done():
		return err
	case <-time.After(50 * time.Millisecond):
		return s.env.Store.Write(ctx, layout.Segments, batch)
	}
}
