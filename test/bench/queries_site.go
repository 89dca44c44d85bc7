package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	samplesPerRun = 20
	// timePerSample gives slow queries fewer samples.
	timePerSample = 50 * time.Millisecond
	// loadRate is the records a second that arrive in the last window of the hour that is asked about.
	loadRate = 100_000
)

// timings are in milliseconds.
type timings []float64

func (t timings) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(t))[int(math.Ceil(q*float64(len(t))))-1]
}

func (t timings) String() string {
	if len(t) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f / %.1f", t.quantile(0.5), t.quantile(0.99))
}

// site is the members that take turns to be asked.
type site struct {
	t           testing.TB
	members     []*harness.Server
	restartable bool
	bodies      [][]byte
	asked       int
	answer      bytes.Buffer
}

func lastWindowBodies(t testing.TB) (bodies [][]byte) {
	config := standard(million)
	config.Start = config.Start.Add(55 * time.Minute)
	config.Duration = 4 * time.Minute
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	lines := slices.Collect(bytes.Lines(harness.Bytes(t, func(w io.Writer) error { return fleet.Write(w, simulator.AWS) })))
	for ; len(lines) >= loadRate/10; lines = lines[loadRate/10:] {
		bodies = append(bodies, slices.Concat(lines[:loadRate/10]...))
	}
	return bodies
}

func (s *site) report(all []namedQuery, runs int) {
	const row = "  %-22s %17s %17s %17s %17s\n"
	fmt.Printf("  p50 / p99 in ms, of up to %d warm queries, and of %d that were each the first after a restart; the load is %d records/s\n",
		samplesPerRun*runs, runs, loadRate)
	s.bodies = lastWindowBodies(s.t)
	cells := make([][]any, len(all))
	for _, loaded := range []bool{false, true} {
		stop := s.load(loaded)
		for i, query := range all {
			cells[i] = append(cells[i], s.warm(query.path, samplesPerRun*runs))
		}
		stop()
		for i, query := range all {
			cells[i] = append(cells[i], s.cold(query.path, runs, loaded))
		}
	}
	fmt.Printf(row, "", "warm", "restarted", "warm, load", "restarted, load")
	for i, query := range all {
		fmt.Printf(row, append([]any{query.name}, cells[i]...)...)
	}
}

func (s *site) load(wanted bool) (stop func()) {
	var sender sync.WaitGroup
	ctx, cancel := context.WithCancel(s.t.Context())
	if wanted {
		sender.Go(func() { postTenASecond(ctx, s.t, s.members[0], s.bodies) })
	}
	return func() {
		cancel()
		sender.Wait()
	}
}

func (s *site) warm(path string, samples int) (t timings) {
	s.time(path)
	for began := time.Now(); len(t) < samples && time.Since(began) < time.Duration(samples)*timePerSample; {
		t = append(t, s.time(path))
	}
	return t
}

// cold leaves the operating system's cache as it is.
func (s *site) cold(path string, samples int, loaded bool) (t timings) {
	for server := s.members[0]; s.restartable && len(t) < samples; {
		server.Stop()
		server.Start()
		stop := s.load(loaded)
		server.OK(http.MethodPost, "/v1/ingest/settle", nil)
		t = append(t, s.time(path))
		stop()
	}
	return t
}

func (s *site) time(path string) float64 {
	s.asked++
	s.answer.Reset()
	began := time.Now()
	response, err := http.Get(s.members[s.asked%len(s.members)].URL + path)
	require.NoError(s.t, err)
	defer response.Body.Close()
	_, err = s.answer.ReadFrom(response.Body)
	took := time.Since(began)
	require.NoError(s.t, err)
	if response.StatusCode != http.StatusOK || bytes.Contains(s.answer.Bytes(), []byte(`"partial":`)) {
		s.t.Fatalf("%s: %s: %.500s", path, response.Status, s.answer.Bytes())
	}
	return took.Seconds() * 1000
}

// cpu is the milliseconds that the members have used.
func (s *site) cpu() (used float64) {
	for _, member := range s.members {
		used += 1000 * member.Metric("process_cpu_seconds_total")
	}
	return used
}
