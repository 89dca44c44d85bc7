package main

import (
	"encoding/json"
	"fmt"
)

const (
	million  = 1_000_000
	plainLog = "flows.log"
)

// variant is one encoding of the standard fleet, and how many times as fast as DuckDB svcmap must read it.
type variant struct {
	log     string
	speedup float64
}

func plainVariant() variant { return variant{plainLog, 2} }
func gzipVariant() variant  { return variant{plainLog + ".gz", 1.3} }
func jsonVariant() variant  { return variant{"flows.jsonl", 1.5} }

func (v variant) compare(b *bench) error {
	d, err := b.dataset(standard(10*million), v.log)
	if err != nil {
		return err
	}
	peer, err := b.duckDB(d, v.log)
	if err != nil {
		return err
	}
	results, err := medians(b.runs, peer, b.mapJob(d, v.log))
	if err != nil {
		return err
	}
	theirs := results[0]
	ours := results[1]
	b.atLeast("speed over DuckDB's, by wall time", theirs.Wall/ours.Wall, v.speedup)
	b.atLeast("speed over DuckDB's, by CPU time", theirs.CPU/ours.CPU, v.speedup)
	b.atMost("memory over DuckDB's", ours.PeakMiB/theirs.PeakMiB, 1)
	return nil
}

func mapSmall(b *bench) error {
	const noticeable = 0.1
	config := standard(100)
	config.Services = 16
	config.AddressesPerService = 2
	config.Edges = 6
	d, err := b.dataset(config, plainLog)
	if err != nil {
		return err
	}
	results, err := medians(b.runs, b.mapJob(d, plainLog))
	if err != nil {
		return err
	}
	b.verdict(results[0].Wall < noticeable, "100 lines in %.3f s, target under %g s", results[0].Wall, noticeable)
	return nil
}

// mapMemory grows the records on one graph. The largest log is piped, so its wall time is the simulator's.
func mapMemory(b *bench) error {
	const growth = 1.3
	var stored []job
	for _, records := range []int{million, 10 * million} {
		d, err := b.dataset(standard(records), plainLog)
		if err != nil {
			return err
		}
		stored = append(stored, b.mapJob(d, plainLog))
	}
	results, err := medians(b.runs, stored...)
	if err != nil {
		return err
	}
	d, err := b.dataset(standard(100 * million))
	if err != nil {
		return err
	}
	piped := b.mapJob(d, "-")
	piped.stdin = d.log(plainLog)
	largest, err := medians(1, piped)
	if err != nil {
		return err
	}
	b.atMost("memory at 10 million over 1 million", results[1].PeakMiB/results[0].PeakMiB, growth)
	b.atMost("memory at 100 million over 10 million", largest[0].PeakMiB/results[1].PeakMiB, growth)
	return nil
}

func (b *bench) mapJob(d *dataset, input string) job {
	return job{
		name: fmt.Sprintf("svcmap, %d lines", d.fleet.Len()), dir: d.dir,
		args:  []string{b.svcmap, "map", input, "--inventory", inventoryFile, "--format", "json"},
		check: decoded(d.truth.Check),
	}
}

// decoded applies a check to JSON.
func decoded[Answer any](check func(*Answer) error) func([]byte) error {
	return func(output []byte) error {
		var answer Answer
		if err := json.Unmarshal(output, &answer); err != nil {
			return err
		}
		return check(&answer)
	}
}
