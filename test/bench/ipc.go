package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/test/harness"
)

// ipcWrite times both versions of remote write, with all that Istio's proxies say of requests.
func ipcWrite(b *bench) error {
	for _, version := range []int{1, 2} {
		header, bodies, samples := meshWrites(version)
		err := b.timeSamples(fmt.Sprint("remote write ", version), samples, nil, func(t testing.TB, server *harness.Server) {
			var group errgroup.Group
			group.SetLimit(4)
			for _, body := range bodies {
				group.Go(func() error { return postUntilTaken(server, header, body) })
			}
			require.NoError(t, group.Wait())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func postUntilTaken(server *harness.Server, header http.Header, body []byte) error {
	for {
		answer, err := server.Try(http.MethodPost, "/api/v1/write", header, body)
		if err != nil || answer.Status == http.StatusNoContent {
			return err
		} else if answer.Status != http.StatusServiceUnavailable {
			return fmt.Errorf("status %d: %s", answer.Status, answer.Body)
		}
	}
}

// ipcStream times a stream of Spectator's counters, all of which matter.
func ipcStream(b *bench) error {
	events, samples := meshEvents()
	stream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if in.Header.Get("Last-Event-ID") == "" {
			_, _ = bytes.NewReader(events).WriteTo(w)
		}
	}))
	defer stream.Close()
	return b.timeSamples("server-sent events", samples, []string{"--sse", stream.URL}, func(t testing.TB, server *harness.Server) {
		for deadline := time.Now().Add(5 * time.Minute); server.Metric("svcmap_records_total") < float64(samples); time.Sleep(200 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "the stream was not read to its end")
		}
	})
}

// timeSamples reports all that a server spends until the edges are durable, and checks them.
func (b *bench) timeSamples(name string, samples int, args []string, send func(testing.TB, *harness.Server)) error {
	var runs []usage
	trial := func(t testing.TB) {
		server := b.newServer(t, args...)
		began := time.Now()
		server.Start()
		send(t, server)
		server.OK(http.MethodPost, "/v1/ingest/settle", nil)
		runs = append(runs, spentBy(server, began))
		edges := server.Map().Edges
		require.Len(t, edges, meshServices*meshCallees)
		for _, edge := range edges {
			require.EqualValues(t, meshRequests, edge.IPC.Requests)
		}
	}
	for len(runs) < b.runs {
		if !harness.Outside(trial) {
			return fmt.Errorf("%s failed", name)
		}
	}
	u := usage{
		Wall: median(runs, func(u usage) float64 { return u.Wall }), CPU: median(runs, func(u usage) float64 { return u.CPU }),
		PeakMiB: median(runs, func(u usage) float64 { return u.PeakMiB }),
	}
	report(name, u)
	fmt.Printf("  %-24s %d samples, %.2f million a CPU-second\n", "", samples, float64(samples)/u.CPU/million)
	return nil
}
