package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/layers/traces/tracetest"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	spanServices = 100
	// requestSpans is the batch of the OpenTelemetry SDKs.
	requestSpans = 512
	spanSenders  = 4
	spanFile     = "spans.otlp"
)

// spanRequests returns requests as SDKs send them: each of one service, so that every trace is spread over several.
func spanRequests(fleet *tracetest.Fleet, spans int) (requests [][]byte) {
	waiting := map[string][]tracetest.Span{}
	for trace := range spans / tracetest.SpansPerTrace {
		for _, span := range fleet.Trace(time.Duration(trace) * time.Millisecond) {
			if waiting[span.Service] = append(waiting[span.Service], span); len(waiting[span.Service]) == requestSpans {
				requests = append(requests, tracetest.Request(waiting[span.Service]...))
				waiting[span.Service] = nil
			}
		}
	}
	for _, service := range slices.Sorted(maps.Keys(waiting)) {
		requests = append(requests, tracetest.Request(waiting[service]...))
	}
	return requests
}

func checkTraced(m *servicemap.Map, truth map[string]uint64) error {
	got := map[string]uint64{}
	for _, edge := range m.Edges {
		got[edge.Source+">"+edge.Target] = edge.Trace.Requests
	}
	if !maps.Equal(got, truth) {
		return fmt.Errorf("the %d edges differ from the %d true ones", len(got), len(truth))
	}
	return nil
}

func tracesCPU(b *bench) error {
	fleet := tracetest.NewFleet(1, spanServices)
	requests := spanRequests(fleet, million)
	peer, err := b.serviceGraph(requests)
	if err != nil {
		return err
	}
	results, err := medians(b.runs, peer, job{
		name: "svcmap map", dir: peer.dir, args: []string{b.svcmap, "map", spanFile, "--format", "json"},
		check: decoded(func(m *servicemap.Map) error { return checkTraced(m, fleet.Truth) }),
	})
	if err != nil {
		return err
	}
	var served []usage
	for range b.runs {
		if err := once(func(t testing.TB) { served = append(served, b.serveSpans(t, requests, fleet.Truth)) }); err != nil {
			return err
		}
	}
	slices.SortFunc(served, func(a, b usage) int { return int(1e6 * (a.CPU - b.CPU)) })
	server := served[len(served)/2]
	report("svcmap serve", server)
	b.atLeast("spans for each CPU-second in map, over the connector's", results[0].CPU/results[1].CPU, 3)
	b.atLeast("the same in the server, with HTTP, the store and Parquet", results[0].CPU/server.CPU, 2)
	return nil
}

// serviceGraph writes the requests to a file, and builds the peer, which is a module of its own.
func (b *bench) serviceGraph(requests [][]byte) (job, error) {
	dir, err := filepath.Abs(filepath.Join(b.data, "spans"))
	if err != nil {
		return job{}, err
	}
	var file []byte
	for _, request := range requests {
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(request))), request...)
	}
	build := exec.Command("go", "build", "-o", filepath.Join(dir, "servicegraph"), ".")
	build.Dir = filepath.Join(harness.Root(), "test", "bench", "peers", "servicegraph")
	if output, err := build.CombinedOutput(); err != nil {
		return job{}, fmt.Errorf("build the connector: %w\n%s", err, output)
	}
	return job{name: "servicegraph connector", dir: dir, args: []string{"./servicegraph", spanFile}, check: func(output []byte) error {
		var calls int
		if _, err := fmt.Sscan(string(output), &calls); err != nil || calls < million/tracetest.SpansPerTrace*tracetest.CallsPerTrace {
			return fmt.Errorf("it counted %s calls", bytes.TrimSpace(output))
		}
		return nil
	}}, os.WriteFile(filepath.Join(dir, spanFile), file, 0o600)
}

// serveSpans counts all that the server spends from its start to its end, when it writes the last Parquet files.
func (b *bench) serveSpans(t testing.TB, requests [][]byte, truth map[string]uint64, args ...string) usage {
	var process *exec.Cmd
	server := b.newServer(t, args...)
	server.Prepare = func(cmd *exec.Cmd) { cmd.Path, process = b.svcmap, cmd }
	server.Start()
	began := time.Now()
	var senders errgroup.Group
	senders.SetLimit(spanSenders)
	for _, request := range requests {
		senders.Go(func() error { return postSpans(server, request) })
	}
	require.NoError(t, senders.Wait())
	m := server.Map()
	if truth != nil {
		require.NoError(t, checkTraced(m, truth))
	}
	peak := peakMiB(t, server)
	require.Zero(t, server.Stop())
	return usage{time.Since(began).Seconds(), (process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds(), peak}
}

func postSpans(server *harness.Server, request []byte) error {
	for {
		answer, err := server.Try(http.MethodPost, "/v1/traces", http.Header{"Content-Type": {"application/x-protobuf"}}, request)
		if err != nil || answer.Status == http.StatusOK {
			return err
		}
		if answer.Status != http.StatusTooManyRequests {
			return fmt.Errorf("status %d: %s", answer.Status, answer.Body)
		}
	}
}

// tracesMemory sends spans of which most never find their partner.
func tracesMemory(b *bench) error {
	const memoryMiB = 256
	return once(func(t testing.TB) {
		for _, spans := range []int{million, 5 * million} {
			fleet := tracetest.NewFleet(1, spanServices)
			fleet.Unpaired = true
			spent := b.serveSpans(t, spanRequests(fleet, spans), nil, "--memory", fmt.Sprint(memoryMiB, "MiB"))
			report(fmt.Sprintf("%d spans", spans), spent)
			b.atMost("peak memory over --memory", spent.PeakMiB/memoryMiB, 1)
		}
	})
}
