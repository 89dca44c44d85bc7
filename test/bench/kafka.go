package main

import (
	"fmt"
	"io"
	"testing"

	"github.com/svcmap/svcmap/internal/simulator"
)

// linesPerMessage makes messages of about 100 KiB.
const linesPerMessage = 1000

// orderedLog has the records in the order of their times, as a topic has them. The shuffled plainLog is the worst case:
// every batch touches every window.
const orderedLog = "ordered.log"

func (b *bench) kafkaDataset() (*dataset, error) {
	d, err := b.dataset(standard(b.kafkaRecords), plainLog)
	if err != nil {
		return nil, err
	}
	return d, d.cache(orderedLog, func(w io.Writer) error { return d.fleet.Write(w, simulator.AWS) })
}

func kafkaBatched(b *bench) error {
	d, err := b.kafkaDataset()
	if err != nil {
		return err
	}
	peer, err := b.duckDB(d, plainLog)
	if err != nil {
		return err
	}
	theirs, err := medians(b.runs, peer)
	if err != nil {
		return err
	}
	from := func(log string) trial {
		return trial{"svcmap, " + log, func(t testing.TB) usage { return b.consume(newBacklog(t, d, log, linesPerMessage), d, 1) }}
	}
	ours, err := b.trials(d, from(orderedLog), from(plainLog))
	if err == nil {
		b.atMost("CPU over DuckDB's, records in order", ours[0].CPU/theirs[0].CPU, 1)
		b.atMost("CPU over DuckDB's, records shuffled", ours[1].CPU/theirs[0].CPU, 1)
	}
	return err
}

func kafkaSingle(b *bench) error {
	d, err := b.kafkaDataset()
	if err != nil {
		return err
	}
	results, err := b.trials(d,
		trial{"bare franz-go", func(t testing.TB) usage { return consumeBare(newBacklog(t, d, orderedLog, 1)) }},
		trial{"svcmap, embedded", func(t testing.TB) usage { return b.consume(newBacklog(t, d, orderedLog, 1), d, 1) }})
	if err == nil {
		b.atLeast("rate over a bare consumer's", results[0].Wall/results[1].Wall, 0.5)
	}
	return err
}

func kafkaCluster(b *bench) error {
	d, err := b.kafkaDataset()
	if err != nil {
		return err
	}
	of := func(members int) trial {
		return trial{fmt.Sprintf("cluster of %d", members), func(t testing.TB) usage {
			log := newBacklog(t, d, orderedLog, linesPerMessage)
			return b.consume(log, d, members, clusterArgs(t)...)
		}}
	}
	results, err := b.trials(d, of(1), of(3))
	if err == nil {
		b.atMost("CPU of three members over one's, without PostgreSQL's", results[1].CPU/results[0].CPU, 1.5)
	}
	return err
}
