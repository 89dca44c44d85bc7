package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// ingestDay stores a day of the fleet hour by hour, asks about all of it, and compares the peak of memory with --memory.
func ingestDay(b *bench) error {
	d, err := b.dataset(standard(b.ingestRecords))
	if err != nil {
		return err
	}
	return once(func(t testing.TB) {
		server := b.serveFleet(t, d, "--memory", fmt.Sprintf("%dMiB", b.memoryMiB))
		hour := func(n int) time.Time { return simulator.Standard().Start.Add(time.Duration(n) * time.Hour) }
		span := func(from, to int) string { return fmt.Sprintf("?from=%d&to=%d", hour(from).Unix(), hour(to).Unix()) }
		for n := range b.hours {
			b.sendFleet(t, server, standard(b.ingestRecords), hour(n))
			if stored := n + 1; stored == 1 || stored%6 == 0 {
				fmt.Printf("  %2d h stored: peak %.0f MiB\n", stored, peakMiB(t, server))
			}
		}
		for n := range b.hours {
			server.OK(http.MethodGet, "/v1/graph"+span(n, n+1), nil)
		}
		fmt.Printf("  after the map of each hour: peak %.0f MiB\n", peakMiB(t, server))
		server.OK(http.MethodGet, "/v1/graph"+span(0, b.hours), nil)
		server.OK(http.MethodGet, "/v1/services/"+url.PathEscape(d.truth.Edges[0].Target)+"/blast-radius"+span(0, b.hours), nil)
		peak := peakMiB(t, server)
		b.verdict(peak <= float64(b.memoryMiB), "after a map and a blast radius over all %d h: peak %.0f MiB, --memory %d MiB", b.hours, peak, b.memoryMiB)
	})
}

func (b *bench) sendFleet(t testing.TB, server *harness.Server, config simulator.Config, start time.Time) {
	config.Start = start
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	log, writer := io.Pipe()
	defer log.Close()
	go func() { writer.CloseWithError(fleet.Write(writer, simulator.AWS)) }()
	b.send(t, server, "-", log)
}

// peakMiB needs Linux.
func peakMiB(t testing.TB, server *harness.Server) (peak float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID()))
	require.NoError(t, err)
	_, kib, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(kib, &peak)
	require.NoError(t, err)
	return peak / 1024
}

// once runs something that uses the tests' helpers.
func once(run func(testing.TB)) error {
	if !harness.Outside(run) {
		return errors.New("failed")
	}
	return nil
}
