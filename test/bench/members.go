package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	manyMembers = 16
	// fewConnections lets many members share a PostgreSQL that takes 200.
	fewConnections = "&pool_max_conns=8"
	// patientTTL keeps members that share few cores from dropping out.
	patientTTL = 15 * time.Second
)

// clusterHTTP sends an hour of the usual fleet to one member, and to one of three.
func clusterHTTP(b *bench) error {
	var sc *scene
	if err := once(func(t testing.TB) { sc = b.scene(t, usualFleet(b.edges)) }); err != nil {
		return err
	}
	of := func(name string, count int, store func(testing.TB) []string) trial {
		return trial{name, func(t testing.TB) usage {
			members := b.serveMany(t, count, slices.Concat(store(t), sc.args)...)
			settle(t, members[0])
			cost := b.costOf(t, "http-"+name, func() { b.send(t, members[0], sc.file, nil) }, members...)
			cost.PeakMiB = highestPeak(t, members)
			require.NoError(t, sc.check(members[0].Map()))
			return cost
		}}
	}
	noStore := func(testing.TB) []string { return nil }
	results, err := b.trials(sc.dataset,
		of("embedded", 1, noStore), of("one-member", 1, clusterArgs), of("three-members", clusterSize, clusterArgs))
	if err != nil {
		return err
	}
	b.atMost("CPU of three members over one's, without PostgreSQL's", results[2].CPU/results[1].CPU, 1.5)
	b.atMost("CPU of three members over an embedded server's", results[2].CPU/results[0].CPU, 1.5)
	return nil
}

// clusterSpread runs the members in this process, so it measures the source and not -svcmap. A goroutine inherits the
// label of the one that starts it, which lets a CPU profile tell the members apart.
func clusterSpread(b *bench) error {
	return once(func(t testing.TB) {
		traffic := b.liveTraffic(t)
		config := server.Config{
			Listen:  "127.0.0.1:0",
			Stores:  []string{testenv.StartPostgres(t).URL + fewConnections},
			Network: cluster.NetworkConfig{Consul: testenv.StartConsul(t).Address, TTL: patientTTL},
		}
		config.Enrich.Files = []string{traffic.inventory}
		var urls []string
		for i := range manyMembers {
			member, err := server.New(config)
			require.NoError(t, err)
			pprof.Do(t.Context(), pprof.Labels("member", strconv.Itoa(i)), func(ctx context.Context) { err = member.Start(ctx) })
			require.NoError(t, err)
			defer func() { assert.NoError(t, member.Drain()) }()
			urls = append(urls, member.URL())
		}
		traffic.loadPast(t, urls)

		profile := filepath.Join(t.TempDir(), "spread.pprof")
		if b.profiles != "" {
			require.NoError(t, os.MkdirAll(b.profiles, 0o755))
			profile = filepath.Join(b.profiles, "spread.pprof")
		}
		var samples bytes.Buffer
		require.NoError(t, pprof.StartCPUProfile(&samples))
		b.flowSteadily(t, traffic, urls)
		pprof.StopCPUProfile()
		require.NoError(t, os.WriteFile(profile, samples.Bytes(), 0o644))
		b.reportSpread(t, "percent of the profile", sharesByLabel(t, profile))
	})
}

func sharesByLabel(t testing.TB, profile string) (percents []float64) {
	output, err := exec.Command("go", "tool", "pprof", "-tags", "-tagshow=member", profile).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, match := range regexp.MustCompile(`\(\s*([\d.]+)%\): \d+`).FindAllSubmatch(output, -1) {
		percent, err := strconv.ParseFloat(string(match[1]), 64)
		require.NoError(t, err)
		percents = append(percents, percent)
	}
	require.NotEmpty(t, percents, "%s", output)
	// A member that no sample caught is not listed.
	return append(percents, make([]float64, manyMembers-len(percents))...)
}

// clusterProcesses is clusterSpread with a process of -svcmap for each member.
func clusterProcesses(b *bench) error {
	return once(func(t testing.TB) {
		traffic := b.liveTraffic(t)
		members := b.serveMany(t, manyMembers, "--inventory", traffic.inventory, "--cluster-ttl", patientTTL.String(),
			"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL+fewConnections)
		urls := urlsOf(members)
		traffic.loadPast(t, urls)

		seconds := make([]float64, len(members))
		for i, member := range members {
			seconds[i] = -cpuSeconds(t, member)
		}
		stopProfile := b.profile(t, "processes", members[0])
		defer stopProfile()
		b.flowSteadily(t, traffic, urls)
		for i, member := range members {
			seconds[i] += cpuSeconds(t, member)
		}
		b.reportSpread(t, "CPU seconds", seconds)
	})
}

// loadPast spreads the past over the members, and waits until it shows.
func (l *liveTraffic) loadPast(t testing.TB, urls []string) {
	const linesPerRequest = 50_000
	sent := 0
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(l.past)), linesPerRequest) {
		body := slices.Concat(lines...)
		await(t, func() bool { return post(t.Context(), urls[sent%len(urls)]+"/v1/ingest", body) == nil })
		sent++
	}
	await(t, func() bool { return post(t.Context(), urls[0]+"/v1/ingest/settle", nil) == nil })
}

func (b *bench) flowSteadily(t testing.TB, traffic *liveTraffic, urls []string) {
	stop := traffic.flow(t, urls...)
	time.Sleep(time.Duration(b.runs) * steadyTimePerRun)
	stop()
}

func (b *bench) reportSpread(t testing.TB, unit string, work []float64) {
	require.Len(t, work, manyMembers)
	total := 0.0
	for _, own := range work {
		total += own
	}
	slices.Sort(work)
	fmt.Printf("  steady traffic on %d live edges; each member's %s: %.2f\n", b.edges, unit, work)
	b.atMost("the busiest member's CPU over the mean", slices.Max(work)*manyMembers/total, 1.5)
}
