package main

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// ingestCPU compares all that a server spends, from its start until the edges are durable, with DuckDB's query.
func ingestCPU(b *bench) error {
	d, err := b.dataset(standard(b.ingestRecords), plainLog)
	if err != nil {
		return err
	}
	if err := d.cache(orderedLog, func(w io.Writer) error { return d.fleet.Write(w, simulator.AWS) }); err != nil {
		return err
	}
	for _, order := range [][2]string{{"shuffled", plainLog}, {"in time order", orderedLog}} {
		peer, err := b.duckDB(d, order[1])
		if err != nil {
			return err
		}
		theirs, err := medians(b.runs, peer)
		if err != nil {
			return err
		}
		ours, err := b.trials(d, trial{"svcmap, " + order[0], func(t testing.TB) usage { return b.ingestFile(t, d, order[1]) }})
		if err != nil {
			return err
		}
		b.atMost("server's CPU over DuckDB's, "+order[0], ours[0].CPU/theirs[0].CPU, 1)
	}
	return nil
}

func (b *bench) ingestFile(t testing.TB, d *dataset, log string) usage {
	server := b.serveFleet(t, d)
	began := time.Now()
	b.send(t, server, filepath.Join(d.dir, log), nil)
	u := spentBy(server, began)
	require.NoError(t, d.truth.Check(server.Map()))
	return u
}

func spentBy(server *harness.Server, began time.Time) usage {
	return usage{Wall: time.Since(began).Seconds(), CPU: server.Metric("process_cpu_seconds_total"), PeakMiB: server.Metric("process_resident_memory_bytes") / (1 << 20)}
}

func (b *bench) serveFleet(t testing.TB, d *dataset, args ...string) *harness.Server {
	return b.serve(t, append(args, "--inventory", d.path(inventoryFile))...)
}

// serve returns a server that has read its inventory.
func (b *bench) serve(t testing.TB, args ...string) *harness.Server {
	server := b.newServer(t, args...)
	server.Start()
	settle(t, server)
	return server
}

// newServer takes the simulator's records whatever the year, and does not start compacting them amid a measurement.
func (b *bench) newServer(t testing.TB, args ...string) *harness.Server {
	server := harness.NewServer(t, append([]string{"--retention", "forever", "--compact-after", "24h"}, args...)...)
	server.Prepare = func(cmd *exec.Cmd) { cmd.Path = b.svcmap }
	return server
}

// settle waits until all that was acknowledged is visible. A cluster may refuse while its members change.
func settle(t testing.TB, server *harness.Server) {
	await(t, func() bool {
		answer, err := server.Try(http.MethodPost, "/v1/ingest/settle", nil, nil)
		require.NoError(t, err)
		return answer.Status == http.StatusOK
	})
}

// send runs svcmap ingest, which returns once the records are visible.
func (b *bench) send(t testing.TB, server *harness.Server, input string, stdin io.Reader) {
	cmd := exec.Command(b.svcmap, "ingest", "--retry-for", "10m", "--server", server.URL, input)
	cmd.Stdin = stdin
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
}
