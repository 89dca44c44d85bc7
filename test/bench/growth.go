package main

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	growthFactor = 10
	// recordPause keeps a record from sharing a round with the next, and leaves time for what follows a round.
	recordPause = 500 * time.Millisecond
)

// graphCost is what one size of a graph costs. Times are in seconds.
type graphCost struct {
	loading usage
	// oldEdge and newEdge are the mean CPU for one more record.
	oldEdge, newEdge float64
	delays           []float64
	// longRange is the status of a query over eight days.
	longRange int
	peakMiB   float64
}

// compare measures a graph and one of ten times its size, with the default --memory.
func (g growth) compare(b *bench) error {
	var small, large graphCost
	size := g.size * b.edges / defaultEdges
	if err := once(func(t testing.TB) { small = g.measure(b, t, size) }); err != nil {
		return err
	}
	if err := once(func(t testing.TB) { large = g.measure(b, t, growthFactor*size) }); err != nil {
		return err
	}
	b.atMost("CPU of loading ten times as much", large.loading.CPU/small.loading.CPU, 13)
	b.atMost("CPU of one more record on an old edge", large.oldEdge/small.oldEdge, 2)
	b.atMost("CPU of one more record on a new edge", large.newEdge/small.newEdge, 2)
	b.visibleWithin("one more record on the larger graph", large.delays, 1)
	b.atMost("peak over --memory", large.peakMiB/(server.DefaultMemory>>20), 1.25)
	b.verdict(large.longRange == http.StatusOK, "the top edges of eight days: status %d, target 200", large.longRange)
	return nil
}

func (g growth) measure(b *bench, t testing.TB, size int) (cost graphCost) {
	graph := g.graph(size, lastWindow())
	var args []string
	if graph.inventory != nil {
		args = []string{"--inventory", harness.File(t, inventoryFile, graph.inventory)}
	}
	member := b.serve(t, args...)
	name := fmt.Sprintf("%s-%d", g.name, size)
	cost.loading = b.costOf(t, name+"-load", g.loader(b, t, member, graph, size), member)
	idle := idleCores(t, member)

	sent := 0
	onOldEdge := func() probe {
		sent++
		return graph.edge(sent*7919%size, sent)
	}
	onNewEdge := func() probe {
		sent++
		return graph.edge(size+sent, 0)
	}
	cost.oldEdge = b.cpuForEach(t, name+"-old", member, idle, onOldEdge)
	cost.newEdge = b.cpuForEach(t, name+"-new", member, idle, onNewEdge)
	cost.delays = append(delays(t, member, b.runs, onOldEdge), delays(t, member, b.runs, onNewEdge)...)
	answer, err := member.Try(http.MethodGet, "/v1/top-edges?from=-8d", nil, nil)
	require.NoError(t, err)
	cost.longRange = answer.Status
	cost.peakMiB = peakMiB(t, member)

	fmt.Printf("  %7d %s: loading %.2f s CPU in %.2f s; idle %.4f cores; peak %.0f MiB\n",
		size, g.unit, cost.loading.CPU, cost.loading.Wall, idle, cost.peakMiB)
	fmt.Printf("          one more record: %.1f ms CPU on an old edge, %.1f on a new one; visible after %.2f s\n",
		1000*cost.oldEdge, 1000*cost.newEdge, timings(cost.delays).quantile(0.5))
	return cost
}

// loader prepares the graph's records, and returns what sends them and waits until they show.
func (g growth) loader(b *bench, t testing.TB, member *harness.Server, graph graph, size int) func() {
	records := graph.records(size)
	if !g.oneRequest {
		path := harness.File(t, "records", records)
		return func() { b.send(t, member, path, nil) }
	}
	body := harness.Gzip(t, records)
	fmt.Printf("  one request of %.1f MB\n", float64(len(body))/million)
	return func() {
		member.OK(http.MethodPost, "/v1/ingest", body)
		settle(t, member)
	}
}

// cpuForEach is the mean CPU of records that are sent one at a time, less what the server uses when idle.
func (b *bench) cpuForEach(t testing.TB, name string, member *harness.Server, idle float64, next func() probe) float64 {
	count := 6 * b.runs
	cost := b.costOf(t, name, func() {
		for range count {
			member.OK(http.MethodPost, "/v1/ingest?wait=true", next().record)
			time.Sleep(recordPause)
		}
	}, member)
	return (cost.CPU - idle*cost.Wall) / float64(count)
}
