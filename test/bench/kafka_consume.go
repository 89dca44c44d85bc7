package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/testenv"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	kafkaTopic      = "flows"
	kafkaPartitions = 12
	kafkaPatience   = 10 * time.Minute
)

// backlog is a log in a topic, held back in an open transaction, so that consumers can form their group first and then
// find all of it waiting.
type backlog struct {
	t        testing.TB
	broker   *testenv.Kafka
	producer *kgo.Client
	messages int
}

func newBacklog(t testing.TB, d *dataset, file string, lines int) *backlog {
	l := &backlog{t: t, broker: testenv.StartKafka(t, kfake.SeedTopics(kafkaPartitions, kafkaTopic))}
	l.producer = l.broker.Client(kgo.TransactionalID("bench"), kgo.TransactionTimeout(kafkaPatience),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.ProducerLinger(50*time.Millisecond), kgo.MaxBufferedRecords(100_000/lines+100))
	log, err := os.ReadFile(filepath.Join(d.dir, file))
	require.NoError(t, err)
	_, log, _ = bytes.Cut(log, []byte{'\n'}) // the header
	require.NoError(t, l.producer.BeginTransaction())
	for ; len(log) > 0; l.messages++ {
		size := 0
		for i := 0; i < lines && size < len(log); i++ {
			size += bytes.IndexByte(log[size:], '\n') + 1
		}
		l.producer.Produce(t.Context(), &kgo.Record{Topic: kafkaTopic, Partition: int32(l.messages % kafkaPartitions), Value: log[:size]}, nil)
		log = log[size:]
	}
	require.NoError(t, l.producer.Flush(t.Context()))
	return l
}

// release lets a group of this size read the log, and returns the seconds until it has.
func (l *backlog) release(members int, read func() int) float64 {
	await(l.t, func() bool {
		group := l.broker.GroupInfo("svcmap")
		return group != nil && len(group.Members) == members && group.NumAssigned() == kafkaPartitions
	})
	time.Sleep(2 * time.Second) // for the last rebalance, and the first fetches
	began := time.Now()
	require.NoError(l.t, l.producer.EndTransaction(l.t.Context(), kgo.TryCommit))
	await(l.t, func() bool { return read() >= l.messages })
	return time.Since(began).Seconds()
}

func await(t testing.TB, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		require.Less(t, time.Since(began), kafkaPatience)
	}
}

// consume measures real members. Wall runs until every message is in the store. CPU is all that they spend from their
// start until the edges are in the store too.
func (b *bench) consume(log *backlog, d *dataset, count int, args ...string) usage {
	t := log.t
	inventory, err := filepath.Abs(filepath.Join(d.dir, inventoryFile))
	require.NoError(t, err)
	members := make([]*harness.Server, count)
	for i := range members {
		members[i] = harness.NewServer(t, slices.Concat(args, []string{"--inventory", inventory, "--kafka", "kafka://" + log.broker.Address + "/" + kafkaTopic})...)
		members[i].Prepare = func(cmd *exec.Cmd) { cmd.Path = b.svcmap }
		members[i].Start()
	}
	total := func(metric string) (sum float64) {
		for _, member := range members {
			sum += member.Metric(metric)
		}
		return sum
	}
	u := usage{Wall: log.release(count, func() int { return int(total("svcmap_kafka_messages_total")) })}
	members[0].OK("POST", "/v1/ingest/settle", nil)
	u.CPU, u.PeakMiB = total("process_cpu_seconds_total"), total("process_resident_memory_bytes")/(1<<20)
	require.NoError(t, d.truth.Check(members[0].Map()))
	return u
}

// consumeBare only counts messages, with the library's defaults. It shares the broker's process, so only Wall is known.
func consumeBare(log *backlog) usage {
	t := log.t
	client := log.broker.Client(kgo.ConsumerGroup("svcmap"), kgo.ConsumeTopics(kafkaTopic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	var read atomic.Int64
	go func() {
		for t.Context().Err() == nil {
			read.Add(int64(client.PollFetches(t.Context()).NumRecords()))
		}
	}()
	return usage{Wall: log.release(1, func() int { return int(read.Load()) })}
}
