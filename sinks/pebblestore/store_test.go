package pebblestore

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
)

func testOptions(disk vfs.FS) Options {
	return Options{FS: disk, CacheBytes: 1, RetryInterval: time.Nanosecond, Logger: slog.New(slog.DiscardHandler)}
}

func open(t *testing.T, disk vfs.FS) *Store {
	store, err := Open("/data/store", testOptions(disk))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func get(t *testing.T, store *Store, id, key string) string {
	values, err := store.Get(t.Context(), "n", id, []byte(key))
	require.NoError(t, err)
	return string(values[0])
}

func TestConformance(t *testing.T) { conformance.RunEngine(t, open(t, vfs.NewMem())) }

func TestASecondProcessIsRefused(t *testing.T) {
	const variable = "SVCMAP_TEST_LOCKED_FOLDER"
	if dir := os.Getenv(variable); dir != "" {
		_, err := Open(dir, Options{})
		require.ErrorIs(t, err, ErrInUse)
		return
	}
	dir := t.TempDir()
	store, err := Open(dir, Options{})
	require.NoError(t, err)
	defer store.Close()
	t.Setenv(variable, dir)
	output, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name()).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// onLogSync calls hook before each sync of the write-ahead log.
func onLogSync(hook func()) vfs.FS {
	return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) && strings.HasSuffix(op.Path, ".log") {
			hook()
		}
		return nil
	}))
}

func TestUnsyncedDataIsHiddenAndSyncsAreShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var syncs atomic.Int64
		store := open(t, onLogSync(func() { syncs.Add(1); time.Sleep(time.Minute) }))
		syncs.Store(0)
		batch := sinks.Batch{Token: "t", If: conformance.Pairs("k", ""), Puts: conformance.Pairs("k", "v")}
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			require.ErrorIs(t, store.Write(ctx, "n", batch), context.DeadlineExceeded)
			require.Empty(t, get(t, store, "", "k"))
			cancel()
		}
		var writers errgroup.Group
		for range 100 {
			writers.Go(func() error { return store.Write(t.Context(), "n", batch) })
		}
		require.NoError(t, writers.Wait())
		require.Equal(t, "v", get(t, store, "", "k"))
		require.EqualValues(t, 2, syncs.Load())
	})
}

func TestShortLivedKeysLeaveNoRangeTombstones(t *testing.T) {
	store := open(t, vfs.NewMem())
	for i := range 200 {
		require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{
			Deletes: []sinks.Range{sinks.Prefix(fmt.Appendf(nil, "%d/", i-1))},
			Puts:    conformance.Pairs(fmt.Sprint(i, "/a"), "v", fmt.Sprint(i, "/b"), "v"),
		}))
	}
	require.NoError(t, store.db.pebble.Flush())
	statistics, err := store.db.pebble.ScanStatistics(t.Context(), []byte{0}, []byte{0xff}, pebble.ScanStatisticsOptions{})
	require.NoError(t, err)
	require.Equal(t, 2, statistics.Accumulated.KindsCount[pebble.InternalKeyKindSet])
	require.Zero(t, statistics.Accumulated.KindsCount[pebble.InternalKeyKindRangeDelete])
}

type sizedDisk struct {
	vfs.FS
	free atomic.Uint64
}

func (d *sizedDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: d.free.Load()}, nil
}

func TestANearlyFullDiskSaysSoAndGivesBackWhatIsDeleted(t *testing.T) {
	disk := &sizedDisk{FS: vfs.NewMem()}
	disk.free.Store(1 << 30)
	store := open(t, disk)
	for i := range byte(100) {
		put := sinks.Entry{Key: []byte{i}, Value: conformance.Noise(i, 100_000)}
		require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{ID: fmt.Sprint(i % 10), Puts: []sinks.Entry{put}}))
	}
	require.NoError(t, store.Purge(t.Context(), sinks.Space{Namespace: "n", ID: "0"}))
	require.NoError(t, store.Room())

	disk.free.Store(100 << 20)
	require.ErrorIs(t, store.Room(), sinks.ErrNoRoom)
	require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{Puts: conformance.Pairs("k", "v")}))
	for id := range 9 {
		require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{ID: fmt.Sprint(id), Deletes: []sinks.Range{{}}}))
	}
	require.Eventually(t, func() bool {
		return store.db.pebble.Metrics().Total().TablesSize < 1_200_000
	}, time.Minute, 10*time.Millisecond)
	require.Equal(t, "v", get(t, store, "", "k"))
	require.Len(t, get(t, store, "9", "\x09"), 100_000)

	disk.free.Store(1 << 30)
	require.NoError(t, store.Room())
}

func TestEstimatesAreNearAndASnapshotEndsWithItsStore(t *testing.T) {
	store, err := Open(t.TempDir(), Options{})
	require.NoError(t, err)
	for i := range byte(40) {
		require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{Puts: []sinks.Entry{{Key: []byte{i}, Value: conformance.Noise(i, 100_000)}}}))
	}
	require.NoError(t, store.db.pebble.Flush()) // Its own flush has a time limit.
	sizes, err := store.db.estimate([]sinks.Span{{Space: sinks.Space{Namespace: "n"}, Keys: sinks.Range{To: []byte{30}}}})
	require.NoError(t, err)
	require.InEpsilon(t, 3_000_000, sizes[0], 0.1)

	view, err := store.Snapshot(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, store.Close())
	_, err = view.Get(t.Context(), "n", "", []byte{0})
	require.ErrorIs(t, err, sinks.ErrClosed)
	require.NoError(t, view.Close())
}
