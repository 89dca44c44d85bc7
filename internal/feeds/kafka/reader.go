package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/sinks"
)

// A reader holds at most concurrentFetches of fetchBytes each, and as much again that it is working on.
const (
	fetchBytes          = 4 << 20
	partitionFetchBytes = 1 << 20
	concurrentFetches   = 3
	// Brokers hold a fetch for up to fetchWait until it has leastFetchBytes, which spares many tiny ones.
	leastFetchBytes = 64 << 10
	fetchWait       = 100 * time.Millisecond
	// maxProducerBatch limits what one compressed batch of messages may expand to.
	maxProducerBatch = 128 << 20
)

// reader reads a fixed share of the partitions on one goroutine. It pauses by not polling.
type reader struct {
	*feed
	id    identity
	share []int32
	layer layer

	positions map[int32]*position
	// open is nil between batches.
	open *batch
	// unsure lists the partitions whose position does not fit their messages.
	unsure map[int32]misfit
	// refused says that the last write failed, so that a store which only reads does not end a pause.
	refused bool
}

// errSeek ends a reading that must start again from the stored positions, and is no failure.
var errSeek = errors.New("seek")

func (r *reader) run(ctx context.Context) {
	defer r.state.proceed(r)
	r.unsure = map[int32]misfit{}
	r.retry(ctx, func(ctx context.Context) error {
		err := r.read(ctx)
		if errors.Is(err, sinks.ErrConflict) || errors.Is(err, errSeek) {
			r.logger.Debug("going back to the stored positions", "cause", err)
			pause.For(ctx, retryPause/5)
			return nil
		}
		return err
	})
}

// read goes on from the stored positions with a new client, so that nothing fetched before a failure is seen after it.
func (r *reader) read(ctx context.Context) error {
	storing, cancel := outliving(ctx, stopLimit)
	defer cancel()
	r.open = nil
	r.state.wait(r)
	if err := r.loadPositions(ctx); err != nil {
		return err
	}
	if !r.refused {
		r.state.proceed(r)
	}
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for err == nil && ctx.Err() == nil {
		if err = r.poll(ctx, storing, client); err == nil && r.open != nil && !time.Now().Before(r.due()) {
			err = r.commit(storing)
		}
	}
	return errors.Join(err, r.commit(storing))
}

func (r *reader) connect(ctx context.Context) (*kgo.Client, error) {
	if err := r.bringInRange(ctx); err != nil {
		return nil, err
	}
	if err := r.learnIDs(ctx); err != nil {
		return nil, err
	}
	offsets := map[int32]kgo.Offset{}
	for partition, p := range r.positions {
		offsets[partition] = kgo.NewOffset().AtStart()
		if p.Next != unknownPosition {
			offsets[partition] = kgo.NewOffset().At(p.fetchFrom())
		}
	}
	return r.dial(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.Name: offsets}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// The markers of transactions take up offsets, so a position must move past them for lag to reach zero.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(partitionFetchBytes), kgo.MaxConcurrentFetches(concurrentFetches),
		kgo.FetchMinBytes(leastFetchBytes), kgo.FetchMaxWait(fetchWait), kgo.MaxDecompressBatchBytes(maxProducerBatch),
		// Without sessions the client takes partitions in turn, so they keep abreast and a batch touches few windows.
		kgo.DisableFetchSessions(), kgo.WithPools(&r.pool),
	)
}

// poll takes in what has been fetched, waiting for it until the open batch is due.
func (r *reader) poll(ctx, storing context.Context, client *kgo.Client) error {
	due := time.Now().Add(commitEvery)
	if r.open != nil {
		due = r.due()
	}
	until, cancel := context.WithDeadline(ctx, due)
	defer cancel()
	fetches := client.PollFetches(until)
	if r.open == nil && until.Err() != nil && fetches.Empty() { // with nothing to store, nothing waits for the store
		r.refused = false
		r.state.proceed(r)
	}
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			if topic.Topic != r.Name { // the context has ended
				continue
			}
			if differ(topic.TopicID, r.id.topic) {
				return errReplaced
			}
			for i := range topic.Partitions {
				if err := r.takeFetched(ctx, storing, &topic.Partitions[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *reader) takeFetched(ctx, storing context.Context, fetched *kgo.FetchPartition) error {
	p := r.positions[fetched.Partition]
	records := fetched.Records
	for ; len(records) > 0 && records[0].Offset < p.Next; records = records[1:] {
		if p.Last != nil && records[0].Offset == p.Last.Offset && !matches(p.Last, records[0]) {
			r.unsure[p.partition] = rewritten
			return errSeek
		}
		records[0].Recycle()
	}
	if len(records) > 0 {
		if err := r.begin(ctx); err != nil {
			return err
		}
		// Compaction and aborted transactions leave holes too, but those do not move the start of the log.
		if start := min(fetched.LogStartOffset, records[0].Offset); p.Next != unknownPosition && start > p.Next {
			r.skipTo(p, start)
		}
		for _, message := range slices.Backward(records) {
			if !message.Attrs.IsControl() {
				p.Last = landmarkOf(message)
				break
			}
		}
		for _, message := range records {
			r.take(p, message)
			message.Recycle()
		}
		p.behind = p.Next < fetched.LastStableOffset
		if r.layer.full() {
			if err := r.commit(storing); err != nil {
				return err
			}
		}
	}
	if fetched.Err != nil {
		return r.mend(ctx, p, fetched)
	}
	return nil
}

// mend deals with an error in fetching one partition. The client itself tries most of them again.
func (r *reader) mend(ctx context.Context, p *position, fetched *kgo.FetchPartition) error {
	if errors.Is(fetched.Err, kerr.OffsetOutOfRange) {
		r.unsure[fetched.Partition] = outOfRange
		return errSeek
	}
	if huge, ok := errors.AsType[*kgo.ErrDecompressTooLarge](fetched.Err); ok {
		if err := r.begin(ctx); err != nil {
			return err
		}
		fault := fmt.Errorf("offsets %d to %d expand to over %d MiB", huge.Offset, huge.NextOffset-1, maxProducerBatch>>20)
		r.keep(p, &kgo.Record{Offset: huge.Offset}, outcome{fault: fault})
		p.Last = nil // it lies before the batch, which must not be fetched again
		p.moveTo(huge.NextOffset)
		return errSeek
	}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](fetched.Err); ok {
		if err := r.begin(ctx); err != nil {
			return err
		}
		r.skipTo(p, loss.ResetTo)
		return errSeek
	}
	r.state.fail(fmt.Errorf("fetch partition %d: %w", fetched.Partition, fetched.Err))
	pause.For(ctx, fetchWait)
	return nil
}
