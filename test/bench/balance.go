package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	clusterSize = 3
	// steadyRate is the records a second of the hot fleet.
	steadyRate = 200_000
)

// hotFleet has live traffic's shape: all of it falls into one recent window, so that time cannot even out its placement.
func hotFleet(records int) simulator.Config {
	config := standard(records)
	config.Start = time.Now().Add(-5 * time.Minute).Truncate(5 * time.Minute)
	config.Duration = 4 * time.Minute
	config.Mix.Hot = true
	config.Mix.OneBackend = 0.05
	return config
}

// serveCluster starts members over their own Consul and PostgreSQL.
func (b *bench) serveCluster(t testing.TB, d *dataset, args ...string) (members []*harness.Server) {
	return b.serveMany(t, clusterSize, slices.Concat(args, clusterArgs(t), []string{"--inventory", d.path(inventoryFile)})...)
}

func clusterArgs(t testing.TB) []string {
	return []string{"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL}
}

func (b *bench) serveMany(t testing.TB, count int, args ...string) (members []*harness.Server) {
	for range count {
		members = append(members, b.serve(t, args...))
	}
	return members
}

func metricOfEach(members []*harness.Server, metric string) (values []float64, sum float64) {
	for _, member := range members {
		values = append(values, member.Metric(metric))
		sum += values[len(values)-1]
	}
	return values, sum
}

// clusterBalance feeds three members at a steady rate, with one service and one balancer at 100 times the traffic.
func clusterBalance(b *bench) error {
	d, err := b.dataset(hotFleet(b.kafkaRecords))
	if err != nil {
		return err
	}
	return once(func(t testing.TB) {
		log := harness.Bytes(t, func(w io.Writer) error { return d.fleet.Write(w, simulator.AWS) })
		broker := testenv.StartKafka(t, kfake.SeedTopics(kafkaPartitions, kafkaTopic))
		members := b.serveCluster(t, d, "--kafka", "kafka://"+broker.Address+"/"+kafkaTopic)
		await(t, func() bool {
			held, _ := metricOfEach(members, "svcmap_kafka_partitions")
			return slices.Min(held) == kafkaPartitions/clusterSize
		})
		before, idle := metricOfEach(members, "process_cpu_seconds_total")
		messages := produceSteadily(t, broker.Client(), log)
		await(t, func() bool {
			_, read := metricOfEach(members, "svcmap_kafka_messages_total")
			return int(read) >= messages
		})
		settle(t, members[0])
		cpu, total := metricOfEach(members, "process_cpu_seconds_total")
		for i := range cpu {
			cpu[i] -= before[i]
		}
		require.NoError(t, d.truth.Check(members[0].Map()))
		fmt.Printf("  %d records at %d a second; each member's CPU seconds: %.1f\n", d.fleet.Len(), steadyRate, cpu)
		reportPhases(members)
		b.atMost("the busiest member's CPU over the mean", slices.Max(cpu)*clusterSize/(total-idle), 1.25)
	})
}

func reportPhases(members []*harness.Server) {
	for _, phase := range []string{"merge", "decide", "derive", "resolve", "persist"} {
		_, seconds := metricOfEach(members, `svcmap_round_phase_seconds_sum\{phase="`+phase+`"\}`)
		_, rounds := metricOfEach(members, `svcmap_round_phase_seconds_count\{phase="`+phase+`"\}`)
		fmt.Printf("  %-8s %5.1f s in %.0f rounds\n", phase, seconds, rounds)
	}
}

func produceSteadily(t testing.TB, producer *kgo.Client, log []byte) (messages int) {
	all := slices.Collect(bytes.Lines(log))[1:]
	began := time.Now() // without the header
	for lines := range slices.Chunk(all, linesPerMessage) {
		time.Sleep(time.Until(began.Add(time.Duration(messages) * linesPerMessage * time.Second / steadyRate)))
		producer.Produce(t.Context(), &kgo.Record{Topic: kafkaTopic, Partition: int32(messages % kafkaPartitions), Value: slices.Concat(lines...)}, nil)
		messages++
	}
	require.NoError(t, producer.Flush(t.Context()))
	return messages
}

// clusterQueries is queriesAll on three members.
func clusterQueries(b *bench) error {
	three := func(t testing.TB, d *dataset) *site { return &site{t: t, members: b.serveCluster(t, d)} }
	return b.onSite(three, func(d *dataset, s *site) { s.report(fleetQueries(d), b.runs) })
}
