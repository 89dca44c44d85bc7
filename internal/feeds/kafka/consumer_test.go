package kafka_test

import (
	"bytes"
	"compress/gzip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/test/testenv"
)

func gzipped(t *testing.T, content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func TestMessagesOfAnySizeAndFormatGiveTheTrueMap(t *testing.T) {
	for name, c := range map[string]struct {
		format     simulator.Format
		lines      int
		gzip       bool
		parameters string
	}{
		"one AWS line":    {format: simulator.AWS, lines: 1},
		"many AWS lines":  {format: simulator.AWS, lines: 100, parameters: "readers=3"},
		"one JSON object": {format: simulator.JSON, lines: 1},
		"gzip of JSON":    {format: simulator.JSON, lines: 500, gzip: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, pipeline.Config{})
			b := startBroker(t)
			messages := s.messages(c.format, c.lines)
			for i := 0; c.gzip && i < len(messages); i++ {
				messages[i] = gzipped(t, messages[i])
			}
			b.spread(messages)
			status := s.join(b.url(c.parameters)).await(t, having(len(messages)))
			b.awaitRead()
			s.requireTrueMap()
			assert.Zero(t, status.BadMessages)
			assert.Empty(t, status.LastError)
		})
	}
}

func TestFieldsNameTheColumnsOfBareLines(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.append([]byte("1700049600 7 1 192.168.0.1 192.168.0.2 50000 443 6"))
	s.join(b.url("fields=start,bytes,packets,srcaddr,dstaddr,srcport,dstport,protocol")).await(t, having(1))
	assert.Equal(t, 7, s.counted())
}

// offerOldVersions has the broker claim version 0 of Produce, which kcat looks for before it uses gzip, snappy or lz4.
func (b *broker) offerOldVersions() {
	offered, err := kmsg.NewPtrApiVersionsRequest().RequestWith(b.t.Context(), b.producer)
	require.NoError(b.t, err)
	for i := range offered.ApiKeys {
		if offered.ApiKeys[i].ApiKey == kmsg.Produce.Int16() {
			offered.ApiKeys[i].MinVersion = 0
		}
	}
	b.ControlKey(kmsg.ApiVersions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		response := *offered
		response.Version = request.GetVersion()
		return &response, nil, true
	})
}

func TestKcatProducesInEachCompression(t *testing.T) {
	kcat := testenv.Require(t, "kcat")
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.offerOldVersions()
	messages := s.messages(simulator.AWS, 1)
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for i, part := range slices.Collect(slices.Chunk(messages, len(messages)/len(codecs)+1)) {
		producer := exec.CommandContext(t.Context(), kcat, "-P", "-b", b.Address, "-t", topicName, "-X", "compression.codec="+codecs[i])
		producer.Stdin = bytes.NewReader(bytes.Join(part, nil))
		output, err := producer.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	s.join(b.url("")).await(t, having(len(messages)))
	s.requireTrueMap()

	// A producer falls back to no compression in silence where it thinks that the broker lacks one.
	seen := map[uint8]bool{}
	for reader, read := b.Client(kgo.ConsumeTopics(topicName)), 0; read < len(messages); {
		reader.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) {
			read++
			seen[r.Attrs.CompressionType()] = true
		})
	}
	assert.Len(t, seen, len(codecs), "compressions: %v", seen)
}

func TestARegionThatIsDownHoldsUpNoOther(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	east := startBroker(t, kfake.ClusterID("east"))
	west := startBroker(t, kfake.ClusterID("west"))
	messages := s.messages(simulator.AWS, 10)
	half := len(messages) / 2
	east.spread(messages[:half])
	west.spread(messages[half:])
	west.Stop()

	m := s.join(east.url("region=east"), west.url("region=west"))
	m.await(t, having(half))
	down := m.await(t, func(kafka.Status) bool { return m.Status()[1].LastError != "" })
	assert.True(t, down.Connected)
	assert.False(t, m.Status()[1].Connected)
	assert.Contains(t, m.Status()[1].LastError, west.Address)

	west.Start()
	west.awaitRead()
	s.requireTrueMap()
	coverage, err := catalog.Coverage(t.Context(), s.store, allTime)
	require.NoError(t, err)
	assert.Contains(t, coverage[topology.WindowAt(noon)], "kafka:east")
	assert.Contains(t, coverage[topology.WindowAt(noon)+1], "kafka:west")
}

func TestOnlyCommittedTransactionsCount(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	m := s.join(b.url(""))
	b.producer = b.Client(kgo.TransactionalID("producer"))
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		require.NoError(t, b.producer.BeginTransaction())
		b.append(record(noon), record(noon), record(noon))
		require.NoError(t, b.producer.EndTransaction(t.Context(), commit))
	}
	b.awaitRead()
	status := m.await(t, having(3))
	assert.Equal(t, 3, s.counted())
	assert.Zero(t, status.LostOffsets+status.BadMessages)
}

func TestBadMessagesAreKeptAndBlockNothing(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	sound := append(record(noon), '\n')
	packed := gzipped(t, bytes.Repeat(sound, 5000))
	junk := bytes.Repeat([]byte{0xff, 0, 0x80}, 5000)
	b.append(sound, junk, packed[:len(packed)-20], nil, slices.Concat(sound, []byte(`{"src":"x"}`+"\n"), sound), sound)

	m := s.join(b.url("region=east"))
	m.await(t, having(6))
	assert.Equal(t, 4, s.counted(), "nothing of the cut gzip, and the sound lines round the malformed one")
	assert.EqualValues(t, 3, sum(t, m.metrics, "svcmap_kafka_bad_messages_total"))

	kept, err := s.join().BadMessages(t.Context())
	require.NoError(t, err)
	require.Len(t, kept, 3)
	assert.Equal(t, []int64{4, 2, 1}, []int64{kept[0].Offset, kept[1].Offset, kept[2].Offset})
	assert.Equal(t, []int64{2, 0, 0}, []int64{kept[0].Records, kept[1].Records, kept[2].Records})
	assert.Contains(t, kept[0].Error, "line 2")
	assert.Contains(t, kept[1].Error, "gzip")
	assert.Equal(t, junk[:2048], kept[2].Head)
	assert.EqualValues(t, len(junk), kept[2].Size)
	assert.Equal(t, "east", kept[2].Region)

	b.append(slices.Repeat([][]byte{junk}, 50)...)
	assert.EqualValues(t, 53, m.await(t, having(56)).BadMessages)
	kept, err = m.BadMessages(t.Context())
	require.NoError(t, err)
	require.Len(t, kept, 10)
	assert.EqualValues(t, 46, kept[9].Offset)
}

func TestAProducerBatchThatExpandsTooFarIsPassedOver(t *testing.T) {
	s := newSite(t, pipeline.Config{})
	b := startBroker(t)
	b.producer = b.Client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(200<<20), kgo.BrokerMaxWriteBytes(201<<20))
	for _, message := range [][]byte{record(noon), []byte(strings.Repeat(" ", 129<<20)), record(noon)} {
		b.append(message)
	}
	m := s.join(b.url(""))
	b.awaitRead()
	assert.EqualValues(t, 1, m.Status()[0].BadMessages)
	assert.Equal(t, 2, s.counted())
}
