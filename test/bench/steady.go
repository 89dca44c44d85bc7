package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

const (
	// Of steadyMinutes of traffic, the first pastMinutes are loaded at once: a whole window, and two minutes of the next.
	steadyMinutes = 10
	pastMinutes   = 7

	requestsPerSecond = 10
	steadyTimePerRun  = 8 * time.Second
	// The probes have a balancer and a backend of their own.
	probeBalancer  = "172.31.255.1"
	probeBackend   = "172.31.255.2"
	probeInventory = "address,service,kind\n" + probeBalancer + ",probe-balancer,load_balancer\n" +
		probeBackend + ",probe-backend,service\n"
)

// usualFleet is the table's fleet of that name, with so many edges.
func usualFleet(edges int) shape {
	all := shapes()
	usual := all[slices.IndexFunc(all, func(s shape) bool { return s.name == "usual" })]
	usual.services = usual.services * edges / usual.edges
	usual.hubCallers = usual.hubCallers * edges / usual.edges
	usual.connections = usual.connections / usual.edges * edges
	usual.edges = edges
	return usual
}

// liveTraffic is the usual fleet with all edges equally busy, logged by both ends in both directions. It comes a few
// minutes late, as flow logs do.
type liveTraffic struct {
	inventory string
	past      []byte
	// window is the start of the one that the requests fall into.
	window time.Time
	// requests are what follows the past, each a tenth of a second of it. They are sent over and over.
	requests         [][]byte
	recordsPerSecond int
}

func (b *bench) liveTraffic(t testing.TB) *liveTraffic {
	config := usualFleet(b.edges).config()
	config.Start = lastWindow().Add(-5 * time.Minute)
	config.Duration = steadyMinutes * time.Minute
	config.Connections = steadyMinutes * b.edges
	config.Zipf = 0
	config.Mix.Hot = false
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	log := harness.Bytes(t, func(w io.Writer) error { return fleet.Write(w, simulator.AWS) })
	lines := slices.Collect(bytes.Lines(log))
	past := len(lines) * pastMinutes / steadyMinutes
	traffic := &liveTraffic{
		inventory:        harness.File(t, inventoryFile, harness.Bytes(t, fleet.WriteInventory)),
		past:             slices.Concat(lines[:past]...),
		window:           config.Start.Add(5 * time.Minute),
		recordsPerSecond: int(float64(len(lines)/steadyMinutes) / b.edgeInterval.Seconds()),
	}
	for some := range slices.Chunk(lines[past:], max(traffic.recordsPerSecond/requestsPerSecond, 1)) {
		traffic.requests = append(traffic.requests, slices.Concat(some...))
	}
	return traffic
}

// flow sends the requests at their own pace, to one URL after another, until it is stopped.
func (l *liveTraffic) flow(t testing.TB, urls ...string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		due := time.Now()
		for i := 0; ctx.Err() == nil; i++ {
			assert.NoError(t, post(t.Context(), urls[i%len(urls)]+"/v1/ingest", l.requests[i%len(l.requests)]))
			due = due.Add(time.Second / requestsPerSecond)
			time.Sleep(time.Until(due))
		}
		if behind := time.Since(due); behind > time.Second {
			fmt.Printf("  the sender fell %.0f s behind, so the rate was lower than stated\n", behind.Seconds())
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
}

// decodingCores is what `svcmap map` spends on reading and summing records at the traffic's rate. It is the difference
// between two runs over the same edges, one with many more records.
func (b *bench) decodingCores(t testing.TB, traffic *liveTraffic) float64 {
	const further = 10
	records := slices.Concat(traffic.requests...)
	cpu := func(repeats int) float64 {
		var parts []io.Reader
		for range repeats {
			parts = append(parts, bytes.NewReader(records))
		}
		cmd := exec.Command(b.svcmap, "map", "-", "--inventory", traffic.inventory, "--format", "json")
		cmd.Stdin = io.MultiReader(parts...)
		require.NoError(t, cmd.Run())
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	forEach := (cpu(1+further) - cpu(1)) / float64(further*bytes.Count(records, []byte("\n")))
	return max(forEach, 0) * float64(traffic.recordsPerSecond)
}

func urlsOf(members []*harness.Server) (urls []string) {
	for _, member := range members {
		urls = append(urls, member.URL)
	}
	return urls
}

// post gives each request a key of its own, so that a repeated body counts again.
func post(ctx context.Context, url string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", rand.Text())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, text)
	}
	return err
}

func steadyEmbedded(b *bench) error { return b.steadyTraffic("steady-embedded", 1) }

func steadyCluster(b *bench) error { return b.steadyTraffic("steady-cluster", clusterSize) }

// steadyTraffic counts all that the members use, but for decoding.
func (b *bench) steadyTraffic(name string, count int) error {
	return once(func(t testing.TB) {
		traffic := b.liveTraffic(t)
		decoding := b.decodingCores(t, traffic)
		args := []string{"--inventory", traffic.inventory, "--inventory", harness.File(t, "probes.csv", probeInventory)}
		members := b.membersFor(t, input{args: args}, count)
		member := members[0]
		b.send(t, member, "-", bytes.NewReader(traffic.past))
		member.OK(http.MethodPost, "/v1/ingest?wait=true", awsLine(probeBalancer, probeBackend, 40000, traffic.window))
		idle := idleCores(t, members...)

		stop := traffic.flow(t, urlsOf(members)...)
		defer stop()
		time.Sleep(2 * time.Second) // for the rounds to find their pace
		cost := b.costOf(t, name, func() { time.Sleep(time.Duration(b.runs) * steadyTimePerRun) }, members...)
		cores := cost.CPU / cost.Wall
		fmt.Printf("  %d live edges, each in use every %s: %d records a second, in %d requests\n",
			b.edges, b.edgeInterval, traffic.recordsPerSecond, requestsPerSecond)
		fmt.Printf("  %.3f cores, of which decoding %.3f and idling %.3f; peak %.0f MiB\n",
			cores, decoding, idle, highestPeak(t, members))
		scaled := (cores - decoding) * defaultEdges / float64(b.edges)
		b.verdict(scaled <= 0.1, "cores for each 50,000 live edges, besides decoding: %.3f, target at most 0.1", scaled)

		callers := 0
		calling := func(address string) func() probe {
			return func() probe {
				callers++
				caller := fmt.Sprintf("172.31.%d.%d", callers/250, 1+callers%250)
				return probe{record: awsLine(caller, address, 40000, traffic.window), source: caller, target: "probe-backend"}
			}
		}
		b.visibleWithin("a new direct edge", delays(t, member, 2*b.runs, calling(probeBackend)), 2)
		b.visibleWithin("a new edge through a balancer", delays(t, member, 2*b.runs, calling(probeBalancer)), 2)
	})
}
