package main

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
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
	// pause is for the last rebalance, and the first fetches.
	pause time.Duration
}

// newBacklog holds an AWS log without its header, with so many lines to a message.
func newBacklog(t testing.TB, d *dataset, file string, lines int) *backlog {
	return backlogOf(t, func(yield func([]byte) bool) {
		for _, message := range batches(t, d.path(file), 1, lines) {
			yield(message)
		}
	})
}

func backlogOf(t testing.TB, messages iter.Seq[[]byte]) *backlog {
	l := &backlog{t: t, broker: testenv.StartKafka(t, kfake.SeedTopics(kafkaPartitions, kafkaTopic)), pause: 2 * time.Second}
	l.producer = l.broker.Client(kgo.TransactionalID("bench"), kgo.TransactionTimeout(kafkaPatience),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.ProducerLinger(50*time.Millisecond),
		kgo.MaxBufferedRecords(100_000), kgo.MaxBufferedBytes(32<<20))
	require.NoError(t, l.producer.BeginTransaction())
	for message := range messages {
		l.producer.Produce(t.Context(), &kgo.Record{Topic: kafkaTopic, Partition: int32(l.messages % kafkaPartitions), Value: message}, nil)
		l.messages++
	}
	require.NoError(t, l.producer.Flush(t.Context()))
	return l
}

// batches yields a file's header, with each run of the lines that follow it.
func batches(t testing.TB, path string, headerLines, lines int) iter.Seq2[[]byte, []byte] {
	return func(yield func(header, batch []byte) bool) {
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		scanner := bufio.NewScanner(file)
		buffer := []byte{}
		scanner.Buffer(make([]byte, 1<<20), 1<<20)
		next := func(lines int) []byte {
			for buffer = buffer[:0]; lines > 0 && scanner.Scan(); lines-- {
				buffer = append(append(buffer, scanner.Bytes()...), '\n')
			}
			return bytes.Clone(buffer)
		}
		for header, batch := next(headerLines), next(lines); len(batch) > 0 && yield(header, batch); {
			batch = next(lines)
		}
		require.NoError(t, scanner.Err())
	}
}

func (l *backlog) url() string { return "kafka://" + l.broker.Address + "/" + kafkaTopic }

// feed is release for members of svcmap.
func (l *backlog) feed(members []*harness.Server) float64 {
	return l.release(len(members), func() int {
		_, read := metricOfEach(members, "svcmap_kafka_messages_total")
		return int(read)
	})
}

// release lets a group of this size read the log, and returns the seconds until it has.
func (l *backlog) release(members int, read func() int) float64 {
	await(l.t, func() bool {
		group := l.broker.GroupInfo("svcmap")
		return group != nil && len(group.Members) == members && group.NumAssigned() == kafkaPartitions
	})
	time.Sleep(l.pause)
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
	members := b.serveMany(log.t, count, append(args, "--inventory", d.path(inventoryFile), "--kafka", log.url())...)
	stopProfile := b.profile(log.t, fmt.Sprint("kafka-", count), members[0])
	defer stopProfile()
	u := usage{Wall: log.feed(members)}
	settle(log.t, members[0])
	_, u.CPU = metricOfEach(members, "process_cpu_seconds_total")
	_, resident := metricOfEach(members, "process_resident_memory_bytes")
	u.PeakMiB = resident / (1 << 20)
	require.NoError(log.t, d.truth.Check(members[0].Map()))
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
