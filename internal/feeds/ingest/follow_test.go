package ingest_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/ingest"
)

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func TestFollow(t *testing.T) {
	s, folder := newSite(t, ingest.Limits{}), t.TempDir()
	var log strings.Builder
	var readFromStart byteCounter
	s.sender.Poll, s.sender.Progress, s.sender.Logger = 5*time.Millisecond, &readFromStart, slog.New(slog.NewTextHandler(&log, nil))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.sender.Follow(ctx, []string{folder}) }()

	write := func(name, content string, flag int) {
		file, err := os.OpenFile(filepath.Join(folder, name), os.O_CREATE|os.O_WRONLY|flag, 0o600)
		require.NoError(t, err)
		defer file.Close()
		_, err = file.WriteString(content)
		require.NoError(t, err)
	}
	reaches := func(total int) {
		t.Helper()
		require.Eventually(t, func() bool { return s.total() == total }, 2*time.Minute, 5*time.Millisecond)
	}
	packed := zipped(t, line(1_000_000)+line(2_000_000))
	require.NoError(t, os.Symlink("nowhere", filepath.Join(folder, "0-dangling")))
	write("1-bad", "hello\n", 0)
	write("2.gz", packed[:len(packed)-4], 0)
	write("3", header+strings.Repeat(line(1), 20_000)+line(5)[:50], 0)
	reaches(20_000)
	write("2.gz", packed[len(packed)-4:], os.O_APPEND)
	reaches(3_020_000)

	before := readFromStart.Load()
	write("3", line(5)[50:], os.O_APPEND)
	reaches(3_020_005)
	assert.Equal(t, before, readFromStart.Load(), "only what was added is read")

	require.NoError(t, os.Link(filepath.Join(folder, "2.gz"), filepath.Join(folder, "copy")))
	write("3", header+strings.Repeat(line(2), 30_000), os.O_TRUNC)
	reaches(3_080_005)
	cancel()
	require.NoError(t, <-done)
	assert.Equal(t, 2, strings.Count(log.String(), "WARN"), log.String())
}
