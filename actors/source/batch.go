package source

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/layout"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/summing"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// FullRows is the size at which a batch that can be cut should be committed.
const FullRows = summing.FullRows

// Batch is records that count wholly or not at all. It is a flow.Sink, for one goroutine at a time.
// It ends with Commit; one that is simply dropped counts nothing.
type Batch struct {
	source *Source
	summer *summing.Summer
	feed   string
}

// Begin starts a batch.
func (s *Source) Begin(rules summing.Rules) *Batch {
	summer := s.borrow()
	summer.Follow(rules)
	return &Batch{source: s, summer: summer, feed: rules.Feed}
}

// Accept adds records.
func (b *Batch) Accept(records []flow.Record) { b.summer.Accept(records) }

// Skip accounts for a record that was not accepted.
func (b *Batch) Skip(skip flow.Skip) { b.summer.Skip(skip) }

// Records accounts for the batch so far.
func (b *Batch) Records() *servicemap.Records { return b.summer.Tally.Records() }

// Rows is the size of the sums so far.
func (b *Batch) Rows() int { return b.summer.Rows() }

// Commit stores the sums and the claims in one write, and returns nil once they are durable. After an error other than
// sinks.ErrConflict, only the stored claims tell whether it happened. It takes credit but does not wait for any.
func (b *Batch) Commit(ctx context.Context, claims Claims) error {
	env, summer := b.source.env, b.summer
	b.summer = nil
	segment := &messages.Segment{Id: make([]byte, 16)}
	_, _ = rand.Read(segment.Id) // it never fails
	if segment.Inbox = uint32(segment.Id[0] % layout.Inboxes); len(claims.Changes) > 0 {
		segment.Inbox = uint32(inboxOf(claims.Group))
	}
	batch := sinks.Batch{ID: layout.ID(int(segment.Inbox))}
	for _, claim := range claims.Changes {
		batch.Token = hex.EncodeToString(segment.Id)
		batch.If = append(batch.If, sinks.Entry{Key: layout.Claim(claim.Name), Value: claim.Before})
		batch.Puts = append(batch.Puts, sinks.Entry{Key: layout.Claim(claim.Name), Value: claim.After})
	}
	rows, bytes, err := addSegment(&batch, segment, summer, env.Shards)
	if err != nil {
		return err
	}
	err = b.write(ctx, batch)
	if bytes > 0 && !errors.Is(err, sinks.ErrConflict) {
		b.source.take(segment, bytes)
	}
	if err != nil {
		return fmt.Errorf("store the records: %w", err)
	}
	env.Metrics.Rows.WithLabelValues("source").Add(float64(rows))
	env.Metrics.Records.WithLabelValues(b.feed, "accepted").Add(float64(summer.Tally.Accepted))
	for reason, n := range summer.Tally.Skipped {
		env.Metrics.Records.WithLabelValues(b.feed, reason).Add(float64(n))
	}
	summer.Tally = summing.Tally{}
	b.source.giveBack(summer)
	return nil
}

func addSegment(batch *sinks.Batch, segment *messages.Segment, summer *summing.Summer, shards int) (rows, bytes int, err error) {
	put := func(key []byte, value []byte, failure error) {
		batch.Puts, err = append(batch.Puts, sinks.Entry{Key: key, Value: value}), errors.Join(err, failure)
		bytes += len(key) + len(value)
	}
	summer.Drain(shards, func(part summing.Part) {
		at := &messages.WindowShard{Window: uint32(part.Window), Shard: uint32(part.Shard)}
		segment.Parts, rows = append(segment.Parts, at), rows+len(part.Sums.Callers)
		value, failure := part.Sums.MarshalVT()
		put(layout.Part(segment, at), value, failure)
	})
	if len(segment.Parts) > 0 {
		value, failure := proto.Marshal(segment)
		put(layout.Mark(segment), value, failure)
	}
	return rows, bytes, err
}

// write tries a conditional batch twice, because a connection may have gone stale. Its token makes that safe.
func (b *Batch) write(ctx context.Context, batch sinks.Batch) error {
	if len(batch.Puts) == 0 {
		return nil
	}
	err := b.source.env.Store.Write(ctx, layout.Segments, batch)
	if err == nil || batch.Token == "" || errors.Is(err, sinks.ErrConflict) {
		return err
	}
	select {
	case <-ctx.Done():
		return err
	case <-time.After(50 * time.Millisecond):
		return b.source.env.Store.Write(ctx, layout.Segments, batch)
	}
}
