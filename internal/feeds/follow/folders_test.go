package follow_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/follow"
)

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

type sharedLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *sharedLog) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

func TestFollow(t *testing.T) {
	s := newSite(t)
	folder := t.TempDir()
	var log sharedLog
	var readFromStart byteCounter
	folders := &follow.Folders{Sender: s.sender, Paths: []string{folder}, Poll: 5 * time.Millisecond}
	s.sender.Progress = &readFromStart
	s.sender.Logger = slog.New(slog.NewTextHandler(&log, nil))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- folders.Run(ctx) }()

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
	assert.LessOrEqual(t, readFromStart.Load()-before, int64(len(packed)), "of a large file, only what was added is read")

	require.NoError(t, os.Link(filepath.Join(folder, "2.gz"), filepath.Join(folder, "copy")))
	write("3", header+strings.Repeat(line(2), 30_000), os.O_TRUNC)
	reaches(3_080_005)
	warned := func() bool { return strings.Contains(log.String(), "no copy") }
	require.Eventually(t, warned, time.Minute, time.Millisecond)
	cancel()
	require.NoError(t, <-done)
	assert.Equal(t, 3, strings.Count(log.String(), "WARN"), log.String())
}

// A file comes and goes while the server has no room, and so between two looks.
func TestAFileThatIsRotatedAwayDuringASlowSendCounts(t *testing.T) {
	s := newSite(t)
	folder := t.TempDir()
	elsewhere := t.TempDir()
	server := &crowded{Destination: s.sender.To}
	s.sender.To = server
	folders := &follow.Folders{Sender: s.sender, Paths: []string{folder}, Poll: time.Millisecond}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "first"), []byte(line(1)), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- folders.Run(ctx) }()
	require.Eventually(t, func() bool { return server.refusals.Load() > 0 }, time.Minute, time.Millisecond)

	second := filepath.Join(folder, "second")
	require.NoError(t, os.WriteFile(second, []byte(line(2)), 0o600))
	require.Eventually(t, func() bool { return isOpen(t, second) }, time.Minute, time.Millisecond)
	require.NoError(t, os.Rename(second, filepath.Join(elsewhere, "second")))
	server.open.Store(true)
	require.Eventually(t, func() bool { return s.total() == 3 }, time.Minute, 5*time.Millisecond)
	cancel()
	require.NoError(t, <-done)
}

func isOpen(t *testing.T, path string) bool {
	wanted, err := os.Stat(path)
	assert.NoError(t, err)
	descriptors, err := filepath.Glob("/dev/fd/*")
	assert.NoError(t, err)
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		info, err := os.Stat(descriptor)
		return err == nil && os.SameFile(wanted, info)
	})
}
