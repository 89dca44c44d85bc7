package source

import (
	"context"
	"errors"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// FullRows is the size at which a batch that can be cut should be committed.
const FullRows = summing.FullRows

// Batch is records that count wholly or not at all. It is a flow.Sink, for one goroutine at a time.
// It ends with Commit; one that is simply dropped counts nothing.
type Batch struct {
	source *Source
	summer *summing.Summer
	// Others takes the inputs that are no flow logs, until Records or Commit is called.
	Others  *Intakes
	drained *Encoded
	failure error
}

// Begin starts a batch.
func (s *Source) Begin(rules summing.Rules) *Batch {
	rules.Earliest = s.env.History.Earliest(calls.Network)
	rules.OnlyEdges = s.env.OnlyEdges
	summer := s.borrow()
	summer.Use(s.env.Directory.Inventory())
	summer.Follow(rules)
	return &Batch{source: s, summer: summer, Others: s.Intakes(rules)}
}

// Accept adds records. It waits a few seconds if they are newer than a live inventory.
func (b *Batch) Accept(records []flow.Record) {
	if fresh := b.source.Fresh(); fresh.Possible() {
		fresh.Accept(records)
		fresh.Await(context.Background())
		b.summer.Use(b.source.env.Directory.Inventory())
	}
	b.summer.Accept(records)
}

// Skip accounts for a record that was not accepted.
func (b *Batch) Skip(skip flow.Skip) { b.summer.Skip(skip) }

// Records accounts for the batch so far.
func (b *Batch) Records() *servicemap.Records {
	if b.drained == nil && len(b.Others.open) > 0 {
		b.drained = &Encoded{}
		*b.drained, b.failure = b.Others.Drain()
		b.summer.Tally.Add(b.drained.Records)
	}
	return b.summer.Tally.Records()
}

// Rows is the size of the sums so far.
func (b *Batch) Rows() int { return b.summer.Rows() }

// Commit is Source.Commit for the sums.
func (b *Batch) Commit(ctx context.Context, claims Claims) (err error) {
	encoded := Encoded{Feed: b.Others.rules.Feed, Records: b.Records()}
	rows := 0
	if b.drained != nil {
		encoded.Parts = b.drained.Parts
		err = b.failure
	}
	env := b.source.env
	summer := b.summer
	b.summer = nil
	summer.Drain(env.Shards, func(part summing.Part) {
		value, failure := part.Sums.MarshalVT()
		at := &messages.WindowShard{Window: uint32(part.Window), Shard: uint32(part.Shard)}
		encoded.Parts = append(encoded.Parts, Part{At: at, Value: value})
		rows += len(part.Sums.Callers)
		err = errors.Join(err, failure)
	})
	if err != nil {
		return err
	}
	if err := b.source.Commit(ctx, encoded, claims); err != nil {
		return err
	}
	env.Metrics.Rows.WithLabelValues("source").Add(float64(rows))
	summer.Tally = summing.Tally{}
	b.source.giveBack(summer)
	return nil
}
