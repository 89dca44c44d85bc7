package source

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Commit stores the parts and the claims in one write, and returns nil once they are durable. After an error other than
// sinks.ErrConflict, only the stored claims tell whether it happened. It takes credit but does not wait for any.
func (s *Source) Commit(ctx context.Context, encoded Encoded, claims Claims) error {
	segment := &messages.Segment{Id: make([]byte, 16)}
	_, _ = rand.Read(segment.Id) // it never fails
	segment.Inbox = uint32(segment.Id[0] % layout.Inboxes)
	if len(claims.Changes) > 0 {
		segment.Inbox = uint32(inboxOf(claims.Group))
	}
	batch := sinks.Batch{ID: layout.ID(int(segment.Inbox))}
	for _, claim := range claims.Changes {
		batch.Token = hex.EncodeToString(segment.Id)
		batch.If = append(batch.If, sinks.Entry{Key: layout.Claim(claim.Name), Value: claim.Before})
		batch.Puts = appendReview(append(batch.Puts, sinks.Entry{Key: layout.Claim(claim.Name), Value: claim.After}), claim.Name, claim.Review)
	}
	bytes, err := addSegment(&batch, segment, encoded.Parts)
	if err != nil {
		return err
	}
	err = s.write(ctx, batch)
	if bytes > 0 && !errors.Is(err, sinks.ErrConflict) {
		s.take(segment, bytes)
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

func addSegment(batch *sinks.Batch, segment *messages.Segment, parts []Part) (bytes int, err error) {
	if len(parts) == 0 {
		return 0, nil
	}
	put := func(key, value []byte) {
		batch.Puts = append(batch.Puts, sinks.Entry{Key: key, Value: value})
		bytes += len(key) + len(value)
	}
	for _, part := range parts {
		segment.Parts = append(segment.Parts, part.At)
		put(layout.Part(segment, part.At), part.Value)
	}
	mark, err := proto.Marshal(segment)
	put(layout.Mark(segment), mark)
	return bytes, err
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
