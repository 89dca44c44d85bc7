package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// usage is what a whole process cost. Times are in seconds.
type usage struct{ Wall, CPU, PeakMiB float64 }

// job is a command to measure.
type job struct {
	name, dir string
	args      []string
	// stdin, if set, writes the command's standard input.
	stdin func(io.Writer) error
	// check judges the command's standard output.
	check func(output []byte) error
}

// launcherArg makes this program start one command and report its usage.
// Linux counts a parent's peak memory into its child's, so the large benchmark must not start commands itself.
const launcherArg = "launch"

// launch takes a file for standard output, and then the command.
func launch() error {
	output, err := os.Create(os.Args[2])
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(os.Args[3], os.Args[4:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = output
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	wall := time.Since(start)
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // in bytes, not KiB
		peak /= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(usage{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak})
}

// measure runs the job once, and checks its output.
func (j job) measure() (u usage, err error) {
	const outputFile = "output"
	self, err := os.Executable()
	if err != nil {
		return u, err
	}
	cmd := exec.Command(self, append([]string{launcherArg, outputFile}, j.args...)...)
	var stderr bytes.Buffer
	cmd.Dir = j.dir
	cmd.Stderr = &stderr
	if j.stdin != nil {
		reader, writer := io.Pipe()
		defer reader.Close()
		go func() { writer.CloseWithError(j.stdin(writer)) }()
		cmd.Stdin = reader
	}
	runtime.GC() // now, rather than on the command's cores
	reported, err := cmd.Output()
	if err != nil {
		return u, fmt.Errorf("%w\n%s", err, &stderr)
	}
	if err := json.Unmarshal(reported, &u); err != nil {
		return u, err
	}
	output, err := os.ReadFile(filepath.Join(j.dir, outputFile))
	if err != nil {
		return u, err
	}
	return u, j.check(output)
}

// medians runs the jobs in turn, so that a noisy spell falls on all of them, and reports each one's medians.
func medians(runs int, jobs ...job) ([]usage, error) {
	samples := make([][]usage, len(jobs))
	for range runs {
		for i, j := range jobs {
			u, err := j.measure()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", j.name, err)
			}
			samples[i] = append(samples[i], u)
		}
	}
	results := make([]usage, len(jobs))
	for i, s := range samples {
		results[i] = usage{
			Wall:    median(s, func(u usage) float64 { return u.Wall }),
			CPU:     median(s, func(u usage) float64 { return u.CPU }),
			PeakMiB: median(s, func(u usage) float64 { return u.PeakMiB }),
		}
		report(jobs[i].name, results[i])
	}
	return results, nil
}

func median(samples []usage, field func(usage) float64) float64 {
	var values []float64
	for _, u := range samples {
		values = append(values, field(u))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
