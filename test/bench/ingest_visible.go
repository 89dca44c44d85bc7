package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// ingestVisible times a record from the start of its request until a query shows it, in the open window.
func ingestVisible(b *bench) error {
	const target = 2.0
	d, err := b.dataset(standard(million))
	if err != nil {
		return err
	}
	for _, rate := range []int{0, 100_000} {
		var seconds []float64
		if err := once(func(t testing.TB) { seconds = b.probes(t, d, rate) }); err != nil {
			return err
		}
		slices.Sort(seconds)
		worst := seconds[len(seconds)-1]
		b.verdict(worst < target, "visible beside %d records/s: median %.2f s, worst of %d %.2f s, target under %g s", rate, seconds[len(seconds)/2], len(seconds), worst, target)
	}
	return nil
}

func (b *bench) probes(t testing.TB, d *dataset, rate int) (seconds []float64) {
	server := b.serveFleet(t, d)
	var load sync.WaitGroup
	defer load.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if rate > 0 {
		bodies := liveBodies(t, rate/10)
		load.Go(func() { postTenASecond(ctx, t, server, bodies) })
	}
	for i := range 6 * b.runs {
		time.Sleep(rand.N(time.Second)) // so that probes fall at any point between rounds
		began := time.Now()
		caller := fmt.Sprintf("172.31.%d.%d", i/250, 1+i%250)
		server.OK(http.MethodPost, "/v1/ingest", fmt.Appendf(nil, "2 1 eni-probe %s 172.31.255.1 40000 443 6 1 100 %d %[2]d ACCEPT OK\n", caller, began.Unix()))
		for ; ; time.Sleep(20 * time.Millisecond) {
			answer, err := server.Try(http.MethodGet, "/v1/services/"+caller+"/dependencies?from=-10m", nil, nil)
			require.NoError(t, err)
			require.Less(t, time.Since(began), time.Minute, answer.Body)
			if answer.Status == http.StatusOK && strings.Contains(answer.Body, `"target":"172.31.255.1"`) {
				break
			}
		}
		seconds = append(seconds, time.Since(began).Seconds())
	}
	return seconds
}

// liveBodies is the fleet's traffic of the last five minutes.
func liveBodies(t testing.TB, lines int) (bodies [][]byte) {
	config := standard(million)
	config.Start = time.Now().Add(-5 * time.Minute)
	config.Duration = 5 * time.Minute
	fleet, err := simulator.Generate(config)
	require.NoError(t, err)
	log := harness.Bytes(t, func(w io.Writer) error { return fleet.WriteShuffled(w, simulator.AWS, 1) })
	for some := range slices.Chunk(slices.Collect(bytes.Lines(log)), lines) {
		bodies = append(bodies, bytes.Join(some, nil))
	}
	return bodies
}

func postTenASecond(ctx context.Context, t testing.TB, server *harness.Server, bodies [][]byte) {
	for i, ticks := 0, time.Tick(time.Second/10); ctx.Err() == nil; i++ {
		key := http.Header{"Idempotency-Key": {strconv.Itoa(i)}} // so that a repeated body counts again
		answer, err := server.Try(http.MethodPost, "/v1/ingest", key, bodies[i%len(bodies)])
		assert.NoError(t, err)
		assert.Equal(t, http.StatusOK, answer.Status, answer.Body)
		<-ticks
	}
}
