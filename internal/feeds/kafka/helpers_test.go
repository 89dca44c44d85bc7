package kafka_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	topicName  = "flows"
	partitions = 4
	// patience only ends a test that hangs.
	patience = 60 * time.Second
	// noon starts a window and a period.
	noon = 1_700_049_600
)

// TestMain runs more tests at once than there are cores, because they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var allTime = topology.Range{To: topology.LastWindow + 1}

// site is a pipeline over a store that can fail, and the fleet whose inventory it has.
type site struct {
	*pipeline.Pipeline
	t       *testing.T
	store   *sinktest.Faulty
	metrics *prometheus.Registry
	fleet   *simulator.Fleet
}

func newSite(t *testing.T, config pipeline.Config) *site {
	t.Parallel()
	fleet, err := simulator.Generate(simulator.Config{
		Seed: 1, Services: 30, AddressesPerService: 3, Edges: 60, Connections: 1500,
		Start: time.Unix(noon, 0), Duration: 10 * time.Minute, Mix: simulator.Mix{OneBackend: 0.2, Idle: 0.01},
	})
	require.NoError(t, err)
	var inventory bytes.Buffer
	require.NoError(t, fleet.WriteInventory(&inventory))
	config.Directory, err = live.New(live.Config{Files: []string{writeFile(t, "inventory.csv", inventory.String())}})
	require.NoError(t, err)

	s := &site{t: t, store: sinktest.Wrap(memory.New()), metrics: prometheus.NewRegistry(), fleet: fleet}
	config.Store = s.store
	config.Metrics = s.metrics
	config.OnDemand = true
	s.Pipeline = pipeline.New(config)
	require.NoError(t, s.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, s.Stop(context.Background())) })
	return s
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// messages cuts the fleet's log into messages of this many lines, with no header.
func (s *site) messages(format simulator.Format, lines int) (messages [][]byte) {
	var log bytes.Buffer
	require.NoError(s.t, s.fleet.Write(&log, format))
	all := slices.Collect(bytes.Lines(log.Bytes()))
	if format == simulator.AWS {
		all = all[1:]
	}
	for chunk := range slices.Chunk(all, lines) {
		messages = append(messages, bytes.Join(chunk, nil))
	}
	return messages
}

// record is a message of one record, of one byte.
func record(at int64) []byte {
	return fmt.Appendf(nil, `{"time":%d,"src":"192.168.0.1","dst":"192.168.0.2","src_port":50000,"dst_port":443,"protocol":6,"bytes":1,"packets":1}`, at)
}

func (s *site) graph() *servicemap.Map {
	require.NoError(s.t, s.Settle(s.t.Context()))
	graph, err := query.New(s.Env).Graph(s.t.Context(), query.Scope{Span: allTime, At: time.Now(), View: topology.Resolved})
	require.NoError(s.t, err)
	return graph
}

func (s *site) requireTrueMap() {
	s.t.Helper()
	require.NoError(s.t, s.fleet.Truth().Check(s.graph()))
}

// counted is how many of record's messages are in the map.
func (s *site) counted() (n int) {
	for _, edge := range s.graph().Edges {
		n += int(edge.Network.Bytes)
	}
	return n
}

// sum adds up the series of a counter or gauge.
func sum(t *testing.T, registry *prometheus.Registry, name string) (total float64) {
	families, err := registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		if family.GetName() == name {
			for _, metric := range family.Metric {
				total += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
	}
	return total
}

// member is a running consumer.
type member struct {
	*kafka.Consumer
	metrics *prometheus.Registry
	stop    func()
}

func (s *site) join(urls ...string) *member {
	m := &member{metrics: prometheus.NewRegistry()}
	config := kafka.Config{Source: s.Source, Env: s.Env, Metrics: m.metrics}
	for _, url := range urls {
		topic, err := kafka.ParseURL(url, pipeline.Formats())
		require.NoError(s.t, err)
		config.Topics = append(config.Topics, topic)
	}
	var err error
	m.Consumer, err = kafka.New(config)
	require.NoError(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(s.t, m.Run(ctx)) })
	m.stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(m.stop)
	return m
}

// await returns the status of the member's first topic, once it meets the condition.
func (m *member) await(t *testing.T, condition func(kafka.Status) bool) (status kafka.Status) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if status = m.Status()[0]; condition(status) {
			return status
		}
		require.Less(t, time.Since(began), patience, "still %+v", status)
	}
}

func holding(n int) func(kafka.Status) bool {
	return func(s kafka.Status) bool { return len(s.Partitions) == n }
}

func having(messages int) func(kafka.Status) bool {
	return func(s kafka.Status) bool { return s.Messages >= uint64(messages) && s.Lag == 0 }
}

// broker has one topic.
type broker struct {
	*testenv.Kafka
	t        *testing.T
	producer *kgo.Client
}

func startBroker(t *testing.T, options ...kfake.Opt) *broker {
	k := testenv.StartKafka(t, append(options, kfake.SeedTopics(partitions, topicName))...)
	return &broker{Kafka: k, t: t, producer: k.Client()}
}

func (b *broker) url(parameters string) string {
	return "kafka://" + b.Address + "/" + topicName + "?" + parameters
}

// spread deals messages out over the partitions.
func (b *broker) spread(messages [][]byte) {
	b.send(func(i int) int32 { return int32(i % partitions) }, messages)
}

// append adds messages to partition 0.
func (b *broker) append(messages ...[]byte) { b.send(func(int) int32 { return 0 }, messages) }

func (b *broker) send(partition func(int) int32, messages [][]byte) {
	var records []*kgo.Record
	for i, message := range messages {
		records = append(records, &kgo.Record{Topic: topicName, Partition: partition(i), Value: message})
	}
	require.NoError(b.t, b.producer.ProduceSync(b.t.Context(), records...).FirstErr())
}

// awaitRead returns once the default group has told Kafka that it has read everything.
func (b *broker) awaitRead() {
	b.t.Helper()
	admin := kadm.NewClient(b.Client())
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		committed, err := admin.FetchOffsets(b.t.Context(), kafka.DefaultGroup)
		require.NoError(t, err)
		for _, partition := range b.PartitionInfos(topicName) {
			assert.Equal(t, partition.HighWatermark, committed[topicName][partition.Partition].At)
		}
	}, patience, 50*time.Millisecond)
}
