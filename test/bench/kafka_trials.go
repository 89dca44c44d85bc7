package main

import (
	"fmt"
	"os"
	"testing"
)

// trial is a measurement that starts servers with the tests' helpers.
type trial struct {
	name string
	run  func(testing.TB) usage
}

// trials runs the trials in turn, and reports each one's medians.
func (b *bench) trials(d *dataset, trials ...trial) ([]usage, error) {
	testing.Init()
	samples := make([][]usage, len(trials))
	for range b.runs {
		for i, trial := range trials {
			// Each trial takes over a second, so it is run just once.
			if testing.Benchmark(func(t *testing.B) { samples[i] = append(samples[i], trial.run(aloud{t})) }).N == 0 {
				return nil, fmt.Errorf("%s failed", trial.name)
			}
		}
	}
	results, records := make([]usage, len(trials)), float64(d.fleet.Len())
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

// aloud prints what testing.Benchmark would discard.
type aloud struct{ *testing.B }

func (aloud) Logf(format string, args ...any)     { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (a aloud) Errorf(format string, args ...any) { a.Logf(format, args...); a.Fail() }
func (a aloud) Fatalf(format string, args ...any) { a.Logf(format, args...); a.FailNow() }
func (a aloud) Skipf(format string, args ...any)  { a.Fatalf(format, args...) }
