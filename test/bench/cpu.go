package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// cpuSeconds is what the servers have used so far. Unlike their own metric, Linux's count for each thread is exact to
// the nanosecond, and costs them nothing to read.
func cpuSeconds(t testing.TB, servers ...*harness.Server) float64 {
	var total time.Duration
	for _, server := range servers {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", server.PID()))
		require.NoError(t, err)
		require.NotEmpty(t, threads, "the server has ended, or this is not Linux")
		for _, thread := range threads {
			text, err := os.ReadFile(thread)
			require.NoError(t, err)
			var running time.Duration
			_, err = fmt.Sscan(string(text), &running)
			require.NoError(t, err)
			total += running
		}
	}
	return total.Seconds()
}

// costOf measures servers while the work runs. With -profiles, it saves the first one's CPU profile under the name.
func (b *bench) costOf(t testing.TB, name string, work func(), servers ...*harness.Server) usage {
	stopProfile := b.profile(t, name, servers[0])
	defer stopProfile()
	before := cpuSeconds(t, servers...)
	began := time.Now()
	work()
	return usage{Wall: time.Since(began).Seconds(), CPU: cpuSeconds(t, servers...) - before}
}

// idleCores is what servers use while nothing arrives.
func idleCores(t testing.TB, servers ...*harness.Server) float64 {
	const (
		aftermath = 2 * time.Second
		watched   = 5 * time.Second
	)
	time.Sleep(aftermath)
	before := cpuSeconds(t, servers...)
	time.Sleep(watched)
	return (cpuSeconds(t, servers...) - before) / watched.Seconds()
}

// profile fetches short profiles until it is stopped, since a request has to name its length beforehand.
// `go tool pprof FOLDER/NAME.*` adds them up.
func (b *bench) profile(t testing.TB, name string, server *harness.Server) (stop func()) {
	if b.profiles == "" {
		return func() {}
	}
	require.NoError(t, os.MkdirAll(b.profiles, 0o755))
	earlier, err := filepath.Glob(filepath.Join(b.profiles, name+".*.pprof"))
	require.NoError(t, err)
	for _, path := range earlier {
		require.NoError(t, os.Remove(path))
	}
	stopped := make(chan struct{})
	var fetcher sync.WaitGroup
	fetcher.Go(func() {
		for part := 0; ; part++ {
			answer, err := server.Try(http.MethodGet, "/debug/pprof/profile?seconds=3", nil, nil)
			if !assert.NoError(t, err) || !assert.Equal(t, http.StatusOK, answer.Status, answer.Body) {
				return
			}
			path := filepath.Join(b.profiles, fmt.Sprintf("%s.%d.pprof", name, part))
			assert.NoError(t, os.WriteFile(path, []byte(answer.Body), 0o644))
			select {
			case <-stopped:
				return
			default:
			}
		}
	})
	return func() {
		close(stopped)
		fetcher.Wait()
	}
}
