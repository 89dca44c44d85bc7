package kafka_test

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

func TestEachRecordCountsOnceWhateverFails(t *testing.T) {
	for seed, name := range []string{"a", "b", "c"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, pipeline.Config{})
			b := startBroker(t)
			fates := rand.New(rand.NewPCG(uint64(seed), 1))
			s.store.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return sinktest.Fault(fates.IntN(3)) })

			// A member of another group is the worst of zombies: it thinks for ever that every partition is its own.
			zombie := s.join(b.url("group=zombie"))
			members := []*member{s.join(b.url("readers=2"))}
			faults := []func(){
				func() { members = append(members, s.join(b.url(""))) },
				func() { members = append(members, s.join(b.url(""))); members[0].stop(); members = members[1:] },
				func() { time.AfterFunc(time.Second, s.store.Stall()) },
				func() { b.Restart() },
			}
			choices := rand.New(rand.NewPCG(uint64(seed), 2))
			messages := s.messages(simulator.AWS, 5)
			for part := range slices.Chunk(messages, len(messages)/10) {
				b.spread(part)
				time.Sleep(time.Duration(choices.IntN(800)) * time.Millisecond)
				faults[choices.IntN(len(faults))]()
			}
			zombie.stop()
			s.store.FailWrites(nil)
			b.awaitRead()
			s.requireTrueMap()
		})
	}
}

func TestACommitWhoseAnswersAreLostCountsOnce(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	s.store.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return sinktest.FailAfter })
	b.append(record(noon), record(noon))
	m := s.join(b.url(""))
	b.awaitRead()
	s.store.FailWrites(nil)
	assert.Equal(t, 2, s.counted())
	assert.Contains(t, m.Status()[0].LastError, sinktest.ErrInjected.Error())
	m.await(t, func(s kafka.Status) bool { return !s.Paused && s.Lag == 0 })
	time.Sleep(1100 * time.Millisecond) // a wait that was left open would show from now on
	m.await(t, func(s kafka.Status) bool { return !s.Paused })
}

func TestMembersSharePartitionsAndTakeOverFromOneThatLeaves(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	url := b.url("session-timeout=2m") // so that no pause of the machine moves a partition
	first := s.join(url)
	second := s.join(url)
	first.await(t, holding(partitions/2))
	second.await(t, holding(partitions/2))
	b.spread(slices.Repeat([][]byte{record(noon)}, 8))
	first.await(t, having(4))
	second.await(t, having(4))

	first.stop()
	assert.Empty(t, first.Status()[0].Partitions)
	assert.Len(t, b.GroupInfo(kafka.DefaultGroup).Members, 1)
	b.spread(slices.Repeat([][]byte{record(noon)}, 8))
	second.await(t, having(12))
	assert.Equal(t, 16, s.counted())
}

func TestTheStoredPositionWinsOverKafkas(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	for i, misleading := range []int64{2, 0, 6} {
		b.append(record(noon), record(noon))
		var offsets kadm.Offsets
		offsets.AddOffset(topicName, 0, misleading, -1)
		require.NoError(t, kadm.NewClient(b.producer).CommitAllOffsets(t.Context(), kafka.DefaultGroup, offsets))
		m := s.join(b.url(""))
		m.await(t, having(2))
		m.stop()
		assert.Equal(t, 2*(i+1), s.counted())
	}
}

func TestAStalledStorePausesReadingWhileLagGrows(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	m := s.join(b.url("session-timeout=2m"))
	b.append(record(noon))
	m.await(t, having(1))
	generation := b.GroupInfo(kafka.DefaultGroup).Epoch
	var heartbeats atomic.Int64
	b.ControlKey(kmsg.Heartbeat.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		heartbeats.Add(1)
		return nil, nil, false
	})

	var fetched atomic.Int64
	b.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		offsets := int64(0)
		for _, partition := range request.(*kmsg.FetchRequest).Topics[0].Partitions {
			offsets += partition.FetchOffset
		}
		fetched.Store(offsets)
		return nil, nil, false
	})

	resume := s.store.Stall()
	for lag := int64(100); lag <= 300; lag += 100 {
		b.spread(slices.Repeat([][]byte{record(noon)}, 100))
		m.await(t, func(s kafka.Status) bool { return s.Paused && s.Lag == lag })
	}
	assert.EqualValues(t, 300, sum(t, m.metrics, "svcmap_kafka_lag_messages"))
	assert.EqualValues(t, 1, sum(t, m.metrics, "svcmap_kafka_paused"))
	before := heartbeats.Load()
	require.Eventually(t, func() bool { return heartbeats.Load() >= before+2 }, patience, 20*time.Millisecond)
	assert.Equal(t, generation, b.GroupInfo(kafka.DefaultGroup).Epoch, "it stayed in the group")
	assert.LessOrEqual(t, fetched.Load(), int64(101), "fetching stopped")

	resume()
	assert.False(t, m.await(t, having(301)).Paused)
	assert.Equal(t, 301, s.counted())
}

func TestAMemberStopsThoughItsStoreAndBrokerAreAway(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	m := s.join(b.url(""))
	m.await(t, holding(partitions))
	resume := s.store.Stall()
	b.append(record(noon))
	m.await(t, func(s kafka.Status) bool { return s.Paused })
	b.Stop()
	m.stop()

	resume()
	b.Start()
	s.join(b.url("group=next")).await(t, having(1))
	assert.Equal(t, 1, s.counted())
}

func TestReadingWaitsForCredit(t *testing.T) {
	s := newSite(t, pipeline.Config{Credit: 1})
	b := startBroker(t)
	s.store.FailWrites(func(namespace string, _ []sinks.Batch) sinktest.Fault {
		if namespace == layout.Segments {
			return sinktest.None
		}
		return sinktest.FailBefore // so no segment is merged
	})
	m := s.join(b.url(""))
	b.append(record(noon))
	m.await(t, having(1))
	b.append(record(noon))
	assert.EqualValues(t, 1, m.await(t, func(s kafka.Status) bool { return s.Paused && s.Lag == 1 }).Messages)

	s.store.FailWrites(nil)
	m.await(t, having(2))
	assert.Equal(t, 2, s.counted())
}
