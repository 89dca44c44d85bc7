package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// commitEvery trades freshness against the number of rows: the longer a batch, the more records share one.
	commitEvery = 500 * time.Millisecond
	// longestBatch applies in a backlog, where the map is freshest soonest if the fewest rows are made.
	longestBatch = 2 * time.Second
	// storeLimit frees a reader that hangs on a connection which nobody will close.
	storeLimit = 30 * time.Second
)

// batch is what a reader holds besides its layer's batch and its positions.
type batch struct {
	began time.Time
	counts
	gaps []gap
	// kept holds bad messages by their key in the store.
	kept map[string]*messages.KafkaBadMessage
}

// due is when the open batch is to be committed.
func (r *reader) due() time.Time {
	for _, p := range r.positions {
		if p.behind {
			return r.open.began.Add(longestBatch)
		}
	}
	return r.open.began.Add(commitEvery)
}

// begin opens a batch, if none is open, once there is credit.
func (r *reader) begin(ctx context.Context) error {
	if r.open != nil {
		return nil
	}
	if r.source.Exhausted() {
		r.state.wait(r)
		if err := r.source.AwaitCredit(ctx); err != nil {
			return err
		}
		r.state.proceed(r)
	}
	r.layer.begin()
	r.open = &batch{began: time.Now(), kept: map[string]*messages.KafkaBadMessage{}}
	return nil
}

func (r *reader) take(p *position, message *kgo.Record) {
	p.moveTo(message.Offset + 1)
	if message.Attrs.IsControl() {
		return
	}
	r.open.messages++
	p.LatestTimestamp = max(p.LatestTimestamp, message.Timestamp.UnixMilli())
	result := r.layer.add(message.Value)
	if result.fault != nil {
		r.keep(p, message, result)
	}
	if p.InGap && result.first != 0 {
		r.open.gaps = append(r.open.gaps, p.closeGap(result.first))
	}
	p.RecordTime = max(p.RecordTime, result.last)
}

// commit stores the open batch, if there is one. After an error the positions must be loaded again.
func (r *reader) commit(ctx context.Context) error {
	b := r.open
	r.open = nil
	if b == nil {
		return nil
	}
	r.state.wait(r)
	err := r.write(ctx, b)
	r.refused = err != nil && !errors.Is(err, sinks.ErrConflict)
	if err != nil {
		return err
	}
	r.state.proceed(r)
	r.state.count(b.counts)
	for partition, p := range r.positions {
		if p.moved {
			p.claim.Before = p.claim.After
			p.moved = false
			r.state.stored(partition, p.Next)
		}
	}
	return nil
}

// write stores the positions last: what goes before them does no harm if it is written again.
func (r *reader) write(ctx context.Context, b *batch) error {
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	for _, g := range b.gaps {
		if err := r.layer.markGap(ctx, g.from, g.to); err != nil {
			return err
		}
	}
	if err := storeBadMessages(ctx, r.env.Store, b.kept); err != nil {
		return err
	}
	claims, err := r.claims()
	if err != nil {
		return err
	}
	return r.layer.commit(ctx, claims)
}
