//go:build unix

package upgrade_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	// patience only turns a hang into a failure.
	patience = 2 * time.Minute
	glance   = 50 * time.Millisecond
)

// serveReleased starts a server of the first release. Once its Prepare is cleared, it starts as this version.
func serveReleased(t *testing.T, args ...string) *harness.Server {
	program := released(t, "svcmap")
	s := harness.NewServer(t, args...)
	s.Prepare = func(command *exec.Cmd) { command.Path = program }
	s.Start()
	return s
}

// memberArgs has a TTL that no slow machine outlasts.
func memberArgs(consul, store string) []string {
	return []string{"--consul", consul, "--store", store, "--cluster-ttl", "1h"}
}

func succeeds(s *harness.Server, method, path string) bool {
	answer, err := s.Try(method, path, nil, nil)
	return err == nil && answer.Status == http.StatusOK
}

// restartUpgraded does what the first release's docs say.
func restartUpgraded(t *testing.T, s *harness.Server) {
	require.Zero(t, s.Stop())
	s.Prepare = nil
	s.Start()
	require.Eventually(t, func() bool { return succeeds(s, http.MethodGet, "/readyz") }, patience, glance)
}

// record has one packet of one of twenty callers.
func record(number int64) []byte {
	const line = "2 123456789010 eni-1 10.0.1.%d 10.0.0.2 %d 443 6 1 100 %d %[3]d ACCEPT OK\n"
	return fmt.Appendf(nil, line, number%20, 32768+number%30000, noon.Unix()+number%900)
}

// send reports whether a member has acknowledged a record.
func send(s *harness.Server, number int64) bool {
	header := http.Header{"Idempotency-Key": {fmt.Sprint(number)}}
	answer, err := s.Try(http.MethodPost, "/v1/ingest", header, record(number))
	return err == nil && answer.Status == http.StatusOK
}

func packets(t *testing.T, s *harness.Server) (sum int64) {
	require.Eventually(t, func() bool { return succeeds(s, http.MethodPost, "/v1/ingest/settle") }, patience, glance)
	for _, edge := range s.Map().Edges {
		sum += int64(edge.Network.Packets)
	}
	return sum
}

// sender deals requests to the members in turn. One that fails goes to the next with the same key.
type sender struct {
	acknowledged atomic.Int64
	stop         func()
}

func startSending(t *testing.T, members []*harness.Server) *sender {
	s := &sender{}
	var stopping atomic.Bool
	var loop sync.WaitGroup
	loop.Go(func() {
		for turn := 0; t.Context().Err() == nil; turn++ {
			if send(members[turn%len(members)], s.acknowledged.Load()) {
				s.acknowledged.Add(1)
				if stopping.Load() {
					return
				}
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	s.stop = func() {
		stopping.Store(true)
		loop.Wait()
	}
	t.Cleanup(s.stop)
	return s
}

// awaitMore returns the number of acknowledged requests, once each member has had some more.
func (s *sender) awaitMore(t *testing.T) int64 {
	wanted := s.acknowledged.Load() + 60
	require.Eventually(t, func() bool { return s.acknowledged.Load() >= wanted }, patience, glance)
	return wanted
}

func TestARollingUpgradeCountsEachRequestOnce(t *testing.T) {
	t.Parallel()
	args := memberArgs(testenv.StartConsul(t).Address, testenv.StartPostgres(t).URL)
	members := []*harness.Server{serveReleased(t, args...), serveReleased(t, args...), serveReleased(t, args...)}
	traffic := startSending(t, members)
	traffic.awaitMore(t)
	for i, m := range members {
		restartUpgraded(t, m)
		upgraded := time.Now()
		acknowledged := traffic.awaitMore(t)
		assert.GreaterOrEqual(t, packets(t, m), acknowledged, "an upgraded member shows what any member took")
		for _, old := range members[i+1:] {
			assert.True(t, succeeds(old, http.MethodGet, "/readyz"))
			var answer servicemap.Map
			require.NoError(t, json.Unmarshal([]byte(old.OK(http.MethodGet, "/v1/graph?from=0", nil)), &answer))
			assert.False(t, answer.Freshness.AsOf.After(upgraded), "an old member does not call its answer fresh")
		}
	}
	traffic.stop()
	for _, m := range members {
		assert.Equal(t, traffic.acknowledged.Load(), packets(t, m))
		whole := func() bool { return m.Metric("svcmap_cluster_members") == float64(len(members)) }
		require.Eventually(t, whole, patience, glance)
	}
}

func TestOnlyTheirStoreJoinsMembersOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	consul := testenv.StartConsul(t).Address
	postgres := testenv.StartPostgres(t)
	used := postgres.NewDatabase()
	require.Zero(t, serveReleased(t, "--store", used).Stop())
	old := serveReleased(t, memberArgs(consul, postgres.URL)...)
	require.True(t, send(old, 0))
	require.EqualValues(t, 1, packets(t, old))
	for _, other := range []string{postgres.NewDatabase(), used} {
		result := harness.Run(t, append([]string{"serve", "--listen", "127.0.0.1:0"}, memberArgs(consul, other)...)...)
		require.Equal(t, 1, result.Status, result.Stderr)
		require.Contains(t, result.Stderr, "its --store is not the one that the member")
	}

	// The second time, it has stopped the rounds by which it first proved its store.
	upgraded := harness.Serve(t, memberArgs(consul, postgres.URL)...)
	require.True(t, send(old, 1))
	restartUpgraded(t, upgraded)
	assert.EqualValues(t, 2, packets(t, upgraded))
}

func TestAFolderThatBothVersionsFollowCountsOnce(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	args := append(memberArgs(testenv.StartConsul(t).Address, testenv.StartPostgres(t).URL), "--follow", folder)
	old := serveReleased(t, args...)
	upgraded := harness.Serve(t, args...)
	add := func(number int64) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(number, ".log")), record(number), 0o600))
		require.Eventually(t, func() bool { return packets(t, upgraded) >= number }, patience, glance)
	}
	add(1)
	require.Contains(t, upgraded.Log(), "--follow begins when all members are upgraded")
	require.Zero(t, old.Stop())
	add(2)
	add(3)
	require.Zero(t, upgraded.Stop())
	upgraded.Start()
	assert.EqualValues(t, 3, packets(t, upgraded))
}
