package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/messages"
)

const (
	// digestedBytes is how much of each end of a message its digest covers.
	digestedBytes = 2 << 10
	// searchedMessages bounds the search for a landmark in a mirror.
	searchedMessages = 100_000
)

func digestOf(message *kgo.Record) uint64 {
	value := message.Value
	n := min(len(value), digestedBytes)
	return xxh3.HashSeed(value[len(value)-n:], xxh3.HashSeed(value[:n], uint64(len(value))))
}

func landmarkOf(message *kgo.Record) *messages.KafkaLandmark {
	return &messages.KafkaLandmark{
		Offset: message.Offset, Timestamp: message.Timestamp.UnixMilli(), Digest: digestOf(message),
	}
}

// matches leaves out the offset, which a mirror does not keep.
func matches(landmark *messages.KafkaLandmark, message *kgo.Record) bool {
	return message.Timestamp.UnixMilli() == landmark.Timestamp && digestOf(message) == landmark.Digest
}

// firstSince returns the offset of a partition's first message with at least this timestamp, or else its end.
func (r *reader) firstSince(ctx context.Context, admin *kgo.Client, partition int32, millis int64) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	listed, err := kadm.NewClient(admin).ListOffsetsAfterMilli(ctx, millis, r.Name)
	if found, ok := listed.Lookup(r.Name, partition); ok && found.Err == nil && found.Offset >= 0 {
		return found.Offset, nil
	}
	return 0, errors.Join(fmt.Errorf("find a time in partition %d", partition), err, listed.Error())
}

// followMirror moves a position to after the last message that was read in another cluster, if this one has a copy.
// If it has none, its messages may repeat or miss some all the same, so the time that they overlap or skip is marked.
func (r *reader) followMirror(ctx context.Context, admin *kgo.Client, p *position, within bounds) error {
	from, err := r.firstSince(ctx, admin, p.partition, p.mirrored.Last.Timestamp)
	if err != nil {
		return err
	}
	copied, err := r.findCopy(ctx, p, bounds{from, within.end})
	if err != nil {
		return err
	}
	if err := r.begin(ctx); err != nil {
		return err
	}
	p.RecordTime = p.mirrored.RecordTime
	p.Written = p.mirrored.Written // so that it is the later one, whatever the members' clocks say
	if copied != nil {
		r.logger.Info("the Kafka topic is a mirror, and reading goes on", "partition", p.partition, "offset", copied.Offset+1)
		p.Last = copied
		p.LatestTimestamp = p.mirrored.LatestTimestamp
		p.InGap = p.mirrored.InGap
		p.moveTo(copied.Offset + 1)
	} else {
		p.InGap = true
		p.moveTo(max(p.Next, within.start))
	}
	p.mirrored = nil
	return nil
}

// findCopy looks for the mirrored position's landmark. It returns nil if there is none.
func (r *reader) findCopy(ctx context.Context, p *position, within bounds) (*messages.KafkaLandmark, error) {
	if within.start >= within.end {
		return nil, nil
	}
	start := map[string]map[int32]kgo.Offset{r.Name: {p.partition: kgo.NewOffset().At(within.start)}}
	client, err := r.dial(kgo.ConsumePartitions(start), kgo.KeepControlRecords(),
		kgo.MaxDecompressBatchBytes(maxProducerBatch))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	for {
		fetches := client.PollFetches(ctx)
		if _, huge := errors.AsType[*kgo.ErrDecompressTooLarge](fetches.Err()); huge {
			return nil, nil
		} else if fetches.Err() != nil {
			return nil, fmt.Errorf("search partition %d: %w", p.partition, fetches.Err())
		}
		for message := range fetches.RecordsAll() {
			if matches(p.mirrored.Last, message) {
				return landmarkOf(message), nil
			}
			passed := !message.Attrs.IsControl() && message.Timestamp.UnixMilli() > p.mirrored.LatestTimestamp
			if passed || message.Offset+1 >= min(within.end, within.start+searchedMessages) {
				return nil, nil
			}
		}
	}
}
