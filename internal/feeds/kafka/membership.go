package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/svcmap/svcmap/internal/base/pause"
)

const (
	// heartbeat is also how soon a member learns of a rebalance.
	heartbeat = 500 * time.Millisecond
	// watchEvery is how often lag is measured and offsets are committed to Kafka.
	watchEvery = time.Second
	// stopLimit bounds each of the last commit of a reader, and leaving the group.
	stopLimit = 2 * time.Second
)

var errReplaced = errors.New("the topic was replaced by another of its name")

// membership is this member's place in the consumer group of one topic. Its client fetches nothing, so heartbeats go on
// whatever holds up the readers.
type membership struct {
	*feed
	// id changes only in watch, while rebalancing is held.
	id identity
	// life is the parent of the readers' contexts.
	life context.Context

	// rebalancing is held while the readers are replaced.
	rebalancing sync.Mutex
	stopReaders func()
}

// attend reads this member's share of the topic until the context ends or the topic is replaced.
func (f *feed) attend(ctx context.Context) error {
	admin, err := f.dialForQuestions()
	if err != nil {
		return err
	}
	defer admin.Close()
	id, err := f.identify(ctx, admin)
	if err != nil {
		f.state.observe(nil, false)
		return err
	}
	life, end := context.WithCancel(ctx)
	defer end()
	leaving, abandon := outliving(life, 2*stopLimit)
	defer abandon()
	m := &membership{feed: f, id: id, life: life, stopReaders: func() {}}
	group, err := f.dial(append(m.options(), kgo.WithContext(leaving))...)
	if err != nil {
		return err
	}
	var loops sync.WaitGroup
	loops.Go(func() { m.retry(life, func(ctx context.Context) error { return group.PollFetches(ctx).Err() }) })
	loops.Go(func() { m.publishOffsets(life, group) })
	loops.Go(func() { m.evictDeparted(life, admin) })

	err = m.watch(life, admin)
	end()
	loops.Wait()
	m.rebalance(func() {})
	if !errors.Is(err, errReplaced) {
		_ = m.commitOffsets(leaving, group, f.state.positions()) // they only serve lag tools
	}
	group.Close()
	m.rebalance(func() { f.state.release(f.state.status().Partitions) })
	return err
}

func (m *membership) options() []kgo.Opt {
	on := func(change func([]int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			if partitions := topics[m.Name]; len(partitions) > 0 {
				m.rebalance(func() { change(partitions) })
			}
		}
	}
	return []kgo.Opt{
		kgo.ClientID(clientID(m.env.Member.View().Self)),
		kgo.ConsumerGroup(m.Group), kgo.ConsumeTopics(m.Name), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(m.SessionTimeout), kgo.HeartbeatInterval(heartbeat), kgo.RebalanceTimeout(m.SessionTimeout + 2*stopLimit),
		kgo.MetadataMaxAge(10 * time.Second), // how soon added partitions are noticed
		kgo.OnPartitionsAssigned(on(m.state.hold)), kgo.OnPartitionsRevoked(on(m.state.release)), kgo.OnPartitionsLost(on(m.state.release)),
		kgo.AdjustFetchOffsetsFn(m.fetchNothing),
	}
}

func (m *membership) fetchNothing(_ context.Context, committed map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for partition, offset := range committed[m.Name] {
		m.state.guess(partition, offset.EpochOffset().Offset)
	}
	return map[string]map[int32]kgo.Offset{}, nil
}

// rebalance has the readers store what they hold, changes the partitions, and starts readers for those that remain.
func (m *membership) rebalance(change func()) {
	m.rebalancing.Lock()
	defer m.rebalancing.Unlock()
	m.stopReaders()
	change()
	if m.life.Err() != nil {
		return
	}
	partitions := m.state.status().Partitions
	m.logger.Info("reading Kafka partitions", "partitions", partitions)
	shares := make([][]int32, min(m.Readers, len(partitions)))
	for i, partition := range partitions {
		shares[i%len(shares)] = append(shares[i%len(shares)], partition)
	}
	ctx, cancel := context.WithCancel(m.life)
	var readers sync.WaitGroup
	for _, share := range shares {
		r := &reader{feed: m.feed, id: m.id, share: share, layer: m.newLayer()}
		readers.Go(func() { r.run(ctx) })
	}
	m.stopReaders = func() { cancel(); readers.Wait() }
}

// watch keeps the lag current, until the context ends or the topic is replaced.
func (m *membership) watch(ctx context.Context, admin *kgo.Client) error {
	for ; ctx.Err() == nil; pause.For(ctx, watchEvery) {
		var latest map[int32]bounds
		id, err := m.identify(ctx, admin)
		if err == nil && id.contradicts(m.id) {
			return errReplaced
		}
		if err == nil && m.id.with(id) != m.id {
			m.logger.Info("the Kafka topic has gained an id")
			m.rebalance(func() { m.id = m.id.with(id) })
		}
		if err == nil {
			latest, err = m.listBounds(ctx, admin, (*kadm.Client).ListCommittedOffsets)
		}
		m.state.observe(latest, err == nil)
		if err != nil && ctx.Err() == nil {
			m.state.fail(err)
		}
	}
	return nil
}

// publishOffsets copies the stored positions to Kafka, for tools that measure lag there.
func (m *membership) publishOffsets(ctx context.Context, group *kgo.Client) {
	var published map[int32]int64
	for ; ctx.Err() == nil; pause.For(ctx, watchEvery) {
		if positions := m.state.positions(); !maps.Equal(positions, published) {
			if err := m.commitOffsets(ctx, group, positions); err != nil {
				m.logger.Debug("Kafka's copy of the positions is behind", "error", err)
				continue
			}
			published = positions
		}
	}
}

func (m *membership) commitOffsets(ctx context.Context, group *kgo.Client, positions map[int32]int64) (err error) {
	offsets := map[int32]kgo.EpochOffset{}
	for partition, next := range positions {
		if next != unknownPosition {
			offsets[partition] = kgo.EpochOffset{Epoch: -1, Offset: next}
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	group.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{m.Name: offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			if err = failure; err == nil {
				err = refusal(response)
			}
		})
	return err
}

func refusal(response *kmsg.OffsetCommitResponse) error {
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return fmt.Errorf("partition %d: %w", partition.Partition, err)
			}
		}
	}
	return nil
}
