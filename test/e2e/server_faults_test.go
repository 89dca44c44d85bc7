//go:build linux

package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/test/harness"
)

// Each life of the server is given a share of the records, so that every kill falls while some are on their way.
// Half come as requests with a key, and half through svcmap ingest, as files that grow.
func TestServerSurvivesKills(t *testing.T) {
	t.Parallel()
	const kills = 20
	const seed = 1
	fleet := serverFleet(t, 1, 60_000, 2*time.Hour)
	random := rand.New(rand.NewPCG(seed, 0))
	shuffle(fleet.lines, random)
	posted := fleet.lines[:len(fleet.lines)/2]
	filed := fleet.lines[len(fleet.lines)/2:]
	server := harness.Serve(t, "--inventory", fleet.inventory)
	folder := t.TempDir()

	var clients sync.WaitGroup
	for life := range kills {
		share := posted[life*len(posted)/kills : (life+1)*len(posted)/kills]
		file := filepath.Join(folder, fmt.Sprint(life))
		require.NoError(t, os.WriteFile(file, fleet.body(filed[:(life+1)*len(filed)/kills]), 0o600))
		ingest := harness.Command(t, "ingest", "--server", server.URL, "--retry-for", "0", file)
		clients.Go(func() {
			output, err := ingest.CombinedOutput()
			assert.NoError(t, err, string(output))
		})
		clients.Go(func() {
			for i, lines := range slices.Collect(slices.Chunk(share, 200)) {
				deliver(t, server, fmt.Sprint(life, "/", i), fleet.body(lines))
				time.Sleep(10 * time.Millisecond)
			}
		})
		time.Sleep(time.Duration(random.Int64N(int64(400 * time.Millisecond))))
		server.Kill()
		server.Start()
	}
	clients.Wait()
	assert.NoError(t, fleet.truth.Check(server.Map()))
}

// A limit on the size of files makes writes fail part of the way, as a full disk does.
func TestServerAcknowledgesNothingFalselyOnAFullDisk(t *testing.T) {
	t.Parallel()
	fleet := serverFleet(t, 2, 10_000, time.Hour)
	server := harness.Serve(t, "--inventory", fleet.inventory)
	require.NoError(t, unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100 << 10, Max: 100 << 10}, nil))

	batches := slices.Collect(slices.Chunk(fleet.lines, 200))
	acknowledged := map[int]bool{}
	failures := 0
	for i := 0; failures < 10; i++ {
		require.Less(t, i, len(batches), "the disk never filled")
		answer, err := server.Try(http.MethodPost, "/v1/ingest", keyed(i), fleet.body(batches[i]))
		require.NoError(t, err, "the server stays up")
		if acknowledged[i] = answer.Status == http.StatusOK; !acknowledged[i] {
			require.Equal(t, http.StatusServiceUnavailable, answer.Status, answer.Body)
			failures++
		}
	}
	require.True(t, acknowledged[0])

	server.Kill()
	server.Start()
	for i, lines := range batches {
		if !acknowledged[i] {
			deliver(t, server, i, fleet.body(lines))
		}
	}
	assert.NoError(t, fleet.truth.Check(server.Map()))
}

func TestServerSlowsClientsToItsWriteRate(t *testing.T) {
	t.Parallel()
	const clients, memory = 8, 128 << 20
	fleet := serverFleet(t, 3, 40_000, time.Hour)
	shuffle(fleet.lines, rand.New(rand.NewPCG(3, 0)))
	server := harness.Serve(t, "--inventory", fleet.inventory, "--memory", fmt.Sprint(memory), "--write-rate", "10kB")

	batches := slices.Collect(slices.Chunk(fleet.lines, 100))
	var next atomic.Int64
	var senders sync.WaitGroup
	for range clients {
		senders.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(batches)); i = next.Add(1) - 1 {
				deliver(t, server, i, fleet.body(batches[i]))
			}
		})
	}
	require.Eventually(t, func() bool {
		assert.Less(t, server.Metric("process_resident_memory_bytes"), float64(memory))
		assert.Less(t, server.Metric("svcmap_pending_segment_bytes"), float64(memory/16+clients*(16<<10)), "the credit, and a request of each client")
		return server.Metric(`svcmap_http_requests_total\{code="429".*`) >= 3*clients
	}, time.Minute, 100*time.Millisecond)
	assert.Less(t, next.Load(), int64(len(batches)))

	server.Kill()
	server.Args = server.Args[:len(server.Args)-2]
	server.Start()
	senders.Wait()
	assert.NoError(t, fleet.truth.Check(server.Map()))
}
