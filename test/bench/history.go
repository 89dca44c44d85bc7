package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	day    = 24 * time.Hour
	window = 5 * time.Minute
	// marks is mostly what `svcmap ingest` keeps of each line for a day. It follows the records, and other ways in have none.
	marks = layout.Segments + "/positions"
)

func (b *bench) serveHistory(t testing.TB, config simulator.Config, args ...string) *harness.Server {
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	inventory := harness.File(t, inventoryFile, harness.Bytes(t, fleet.WriteInventory))
	return b.serveFleet(t, &dataset{dir: filepath.Dir(inventory)}, append(args, "--compact-after", "10s", "--retention", "5m=forever")...)
}

func awaitCompaction(t testing.TB, server *harness.Server) {
	server.OK(http.MethodPost, "/v1/ingest/settle", nil)
	require.Eventually(t, func() bool { return server.Metric("svcmap_uncompacted_periods") == 0 }, time.Hour, time.Second)
}

// sixHoursOf keeps an hour's rate. The same hour six times over would compress too well.
func sixHoursOf(hour simulator.Config) simulator.Config {
	hour.Connections = 6 * hour.Connections
	hour.Duration = 6 * time.Hour
	return hour
}

func between(from, to time.Time) string { return fmt.Sprintf("?from=%d&to=%d", from.Unix(), to.Unix()) }

// historySize stores six hours, and divides all that is in the store by the edges that had traffic in each window.
func historySize(b *bench) error {
	return once(func(t testing.TB) {
		direct := standard(b.ingestRecords)
		b.storedSize(t, "direct calls", direct)
		balanced := direct
		balanced.Mix.OneBackend = 0.1
		balanced.Mix.Routed = 0.05
		balanced.Mix.NAT = 0.05
		balanced.Mix.Lagged = 0.3
		b.storedSize(t, "a fifth through intermediaries", balanced)
	})
}

func (b *bench) storedSize(t testing.TB, name string, config simulator.Config) {
	server := b.serveHistory(t, config)
	start := time.Now().Add(-2 * day).Truncate(day)
	defer server.Stop()
	b.sendFleet(t, server, sixHoursOf(config), start)
	awaitCompaction(t, server)
	compacting := server.Metric(`svcmap_round_phase_seconds_sum\{phase="compact"\}`)
	edges := 0.0
	for w := start; w.Before(start.Add(6 * time.Hour)); w = w.Add(window) {
		var answer servicemap.Map
		require.NoError(t, json.Unmarshal([]byte(server.OK(http.MethodGet, "/v1/graph"+between(w, w.Add(window))+"&limit=1", nil)), &answer))
		edges += float64(answer.Total.Edges)
	}
	server.Stop()
	folder := server.Args[slices.Index(server.Args, "--data")+1]
	areas := liveBytes(t, folder)
	total := 0
	fmt.Printf("  %s: %.0f edges in a window; compaction took %.1f s; bytes for each edge and window:\n   ", name, edges/72, compacting)
	for _, area := range slices.Sorted(maps.Keys(areas)) {
		if area != marks {
			total += areas[area]
		}
		fmt.Printf(" %s %.1f,", area, float64(areas[area])/edges)
	}
	fmt.Printf(" the folder on disk %.1f\n", float64(folderBytes(t, folder))/edges)
	b.verdict(float64(total)/edges <= 32, "%s: %.1f bytes without the marks, target at most 32, aim 16", name, float64(total)/edges)
}

// liveBytes sums the keys and values of a store that is closed, by area.
func liveBytes(t testing.TB, folder string) map[string]int {
	store, err := engines.Open(t.Context(), engines.Config{DataDir: folder})
	require.NoError(t, err)
	defer store.Close()
	bytes := map[string]int{}
	for _, area := range layout.Areas() {
		for partition := range layout.Partitions {
			for entry, err := range sinks.All(t.Context(), store, area.Namespace, layout.ID(partition), area.Keys) {
				require.NoError(t, err)
				bytes[area.Namespace+"/"+area.Name] += len(entry.Key) + len(entry.Value)
			}
		}
	}
	return bytes
}

func folderBytes(t testing.TB, folder string) (bytes int64) {
	require.NoError(t, filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += info.Size()
		}
		return err
	}))
	return bytes
}

// historyQueries stores 90 days, and asks about a range whose ends fall on no round time. Around those ends every window
// has traffic. Between them each edge has some every day, which gives the same rollups as traffic in every window.
func historyQueries(b *bench) error {
	return once(func(t testing.TB) {
		config := standard(million)
		to := config.Start.Truncate(day).Add(14*time.Hour + 35*time.Minute)
		from := to.Add(-90 * day)
		sendAround := func(server *harness.Server, end time.Time) {
			b.sendFleet(t, server, sixHoursOf(config), end.Truncate(6*time.Hour))
		}
		short := b.storedOnce(t, "history-6h", config, func(server *harness.Server) { sendAround(server, to) })
		shortStart := startUp(short, b.runs)
		short.Stop()
		server := b.storedOnce(t, "history-90d", config, func(server *harness.Server) {
			sendAround(server, from)
			for n := range 90 {
				b.sendFleet(t, server, config, from.Truncate(day).AddDate(0, 0, n+1).Add(3*time.Hour))
			}
			sendAround(server, to)
		})
		fmt.Printf("  start-up: %.0f ms with 6 hours stored, %.0f ms with 90 days\n", shortStart, startUp(server, b.runs))

		fleet, err := simulator.Generate(config)
		require.NoError(t, err)
		edges := fleet.Truth().Edges
		s := &site{t: t, members: []*harness.Server{server}, restartable: true}
		b.compareRanges(s, "callers", "/v1/services/"+url.PathEscape(edges[len(edges)/2].Target)+"/callers", from, to, 3)
		b.compareRanges(s, "the whole map", "/v1/graph", from, to, 5)
	})
}

// storedOnce serves a store that is kept with the generated data, and is filled only if it is not there.
func (b *bench) storedOnce(t testing.TB, name string, config simulator.Config, fill func(*harness.Server)) *harness.Server {
	folder := filepath.Join(b.data, name)
	if _, err := os.Stat(folder); err != nil {
		server := b.serveHistory(t, config, "--data", folder+".partial") // ingest resumes
		fill(server)
		awaitCompaction(t, server)
		server.Stop()
		require.NoError(t, os.Rename(folder+".partial", folder))
	}
	return b.serveHistory(t, config, "--data", folder)
}

func startUp(server *harness.Server, runs int) float64 {
	var took timings
	for range runs {
		server.Stop()
		began := time.Now()
		server.Start()
		server.OK(http.MethodPost, "/v1/ingest/settle", nil)
		took = append(took, time.Since(began).Seconds()*1000)
	}
	return took.quantile(0.5)
}

func (b *bench) compareRanges(s *site, name, path string, from, to time.Time, target float64) {
	hour := path + between(to.Add(-time.Hour), to) + "&limit=100000"
	all := path + between(from, to) + "&limit=100000"
	for _, way := range []struct {
		name string
		time func(path string) timings
	}{
		{"warm", func(path string) timings { return s.warm(path, samplesPerRun*b.runs) }},
		{"after a restart", func(path string) timings { return s.cold(path, b.runs, false) }},
	} {
		short := way.time(hour).quantile(0.5)
		long := way.time(all).quantile(0.5)
		b.atMost(fmt.Sprintf("%s, %s: %.1f ms for 90 days over %.1f ms for an hour", name, way.name, long, short), long/short, target)
	}
}
