package kafka_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// gaps lists the windows, counted from noon, that are marked as incomplete.
func (s *site) gaps() (windows []int) {
	require.NoError(s.t, s.Settle(s.t.Context()))
	coverage, err := catalog.Coverage(s.t.Context(), s.store, allTime)
	require.NoError(s.t, err)
	for window, feeds := range coverage {
		if feeds["kafka:"+topicName].GetLost() > 0 {
			windows = append(windows, int(window-topology.WindowAt(noon)))
		}
	}
	slices.Sort(windows)
	return windows
}

func inWindow(n int64) []byte { return record(noon + n*topology.WindowSeconds) }

// readOnce runs a member until it has read this many messages.
func (s *site) readOnce(url string, messages int) kafka.Status {
	m := s.join(url)
	defer m.stop()
	return m.await(s.t, having(messages))
}

func TestOffsetsLostToRetentionAreAGapInCollection(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.append(inWindow(0), inWindow(1))
	s.readOnce(b.url(""), 2)
	b.append(inWindow(2), inWindow(3), inWindow(4), inWindow(5))
	require.NoError(t, b.DeleteRecords(topicName, 0, 4))

	assert.EqualValues(t, 2, s.readOnce(b.url(""), 2).LostOffsets)
	assert.Equal(t, []int{1, 2, 3, 4}, s.gaps())
	assert.Equal(t, 4, s.counted())
	assert.EqualValues(t, 4, sum(t, s.metrics, "svcmap_records_total"), "a mark is no record")
}

func TestAGapWaitsForTheRecordThatEndsIt(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.append(inWindow(0))
	s.readOnce(b.url(""), 1)
	b.append(inWindow(1))
	require.NoError(t, b.DeleteRecords(topicName, 0, 2))
	m := s.join(b.url(""))
	m.await(t, func(s kafka.Status) bool { return s.LostOffsets == 1 })
	m.stop()

	b.append(inWindow(2))
	assert.Zero(t, s.readOnce(b.url(""), 1).LostOffsets)
	assert.Equal(t, []int{0, 1, 2}, s.gaps())
}

func TestWhatWasDeletedBeforeTheFirstReadingIsNoGap(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.append(inWindow(0), inWindow(1))
	require.NoError(t, b.DeleteRecords(topicName, 0, 1))
	assert.Zero(t, s.readOnce(b.url(""), 1).LostOffsets)
	assert.Empty(t, s.gaps())
}

func TestHolesLeftByCompactionAreNoGap(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	require.NoError(t, b.CreateTopic("compacted", 1, map[string]string{"cleanup.policy": "compact"}))
	url := "kafka://" + b.Address + "/compacted?region=" + topicName
	send := func(keys ...string) {
		for _, key := range keys {
			require.NoError(t, b.producer.ProduceSync(t.Context(), &kgo.Record{Topic: "compacted", Key: []byte(key), Value: record(noon)}).FirstErr())
		}
	}
	send("first")
	s.readOnce(url, 1)
	send("again", "again", "again", "last")
	b.Compact()

	assert.Zero(t, s.readOnce(url, 2).LostOffsets)
	assert.Equal(t, 3, s.counted())
	assert.Empty(t, s.gaps())
}

func TestARecreatedTopicIsReadFromItsStart(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	m := s.join(b.url(""))
	b.append(record(noon), record(noon))
	m.await(t, having(2))

	require.NoError(t, b.DeleteTopic(topicName))
	require.NoError(t, b.CreateTopic(topicName, partitions, nil))
	b.producer = b.Client()
	b.append(record(noon), record(noon), record(noon))
	m.await(t, having(5))
	assert.Equal(t, 5, s.counted())
}

func TestAPartitionThatLostItsEndIsReadOnFromThere(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.append(inWindow(0))
	restore := b.backUp()
	b.append(inWindow(1), inWindow(1))
	s.readOnce(b.url(""), 3)
	restore()

	m := s.join(b.url(""))
	b.awaitRead()
	b.append(inWindow(2))
	m.await(t, having(1))
	assert.Equal(t, 4, s.counted())
	assert.Equal(t, []int{1, 2}, s.gaps())
}

// backUp returns a function that takes the broker back to this moment.
func (b *broker) backUp() (restore func()) {
	saved := b.t.TempDir()
	b.Stop()
	require.NoError(b.t, os.CopyFS(saved, os.DirFS(b.Dir)))
	b.Start()
	return func() {
		b.Stop()
		require.NoError(b.t, os.RemoveAll(b.Dir))
		require.NoError(b.t, os.CopyFS(b.Dir, os.DirFS(saved)))
		b.Start()
		b.producer = b.Client()
	}
}
