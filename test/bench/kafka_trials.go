package main

import (
	"fmt"
	"testing"

	"github.com/svcmap/svcmap/test/harness"
)

// trial is a measurement that starts servers with the tests' helpers.
type trial struct {
	name string
	run  func(testing.TB) usage
}

// trials runs the trials in turn, and reports each one's medians.
func (b *bench) trials(d *dataset, trials ...trial) ([]usage, error) {
	samples := make([][]usage, len(trials))
	for range b.runs {
		for i, trial := range trials {
			if !harness.Outside(func(t testing.TB) { samples[i] = append(samples[i], trial.run(t)) }) {
				return nil, fmt.Errorf("%s failed", trial.name)
			}
		}
	}
	results := make([]usage, len(trials))
	records := float64(d.fleet.Len())
	for i, s := range samples {
		u := usage{
			Wall: median(s, func(u usage) float64 { return u.Wall }), CPU: median(s, func(u usage) float64 { return u.CPU }),
			PeakMiB: median(s, func(u usage) float64 { return u.PeakMiB }),
		}
		fmt.Printf("  %-24s %7.3f s wall %7.2f million records/s", trials[i].name, u.Wall, records/u.Wall/million)
		if u.CPU > 0 {
			fmt.Printf(" %7.3f s CPU %5.0f ns a record %6.0f MiB at the end", u.CPU, u.CPU/records*1e9, u.PeakMiB)
		}
		fmt.Println()
		results[i] = u
	}
	return results, nil
}
