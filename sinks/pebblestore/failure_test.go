package pebblestore

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
)

// step moves a counter from n-1 to n, with enough data to keep Pebble flushing and compacting.
func step(id string, n int) sinks.Batch {
	before := ""
	if n > 1 {
		before = strconv.Itoa(n - 1)
	}
	return sinks.Batch{
		ID: id, Token: strconv.Itoa(n), If: conformance.Pairs("count", before),
		Puts: conformance.Pairs("count", strconv.Itoa(n), strconv.Itoa(n), string(conformance.Noise(byte(n), 100_000))),
	}
}

// requireSteps checks that the store holds whole steps, and at least those that were acknowledged.
func requireSteps(t *testing.T, store *Store, id string, acknowledged int) int {
	count, _ := strconv.Atoi(get(t, store, id, "count"))
	require.GreaterOrEqual(t, count, acknowledged)
	for n := 1; n <= count; n++ {
		require.Equal(t, 100_000, len(get(t, store, id, strconv.Itoa(n))))
	}
	require.Empty(t, get(t, store, id, strconv.Itoa(count+1)))
	return count
}

func TestACrashKeepsWhatWasAcknowledgedOrRead(t *testing.T) {
	disk := vfs.NewCrashableMem()
	store := open(t, disk)
	var writers errgroup.Group
	var acknowledged [3]atomic.Int64
	progress := make(chan struct{})
	for id := range acknowledged {
		writers.Go(func() (err error) {
			for n := 1; n <= 40 && err == nil; n++ {
				if err = store.Write(t.Context(), "n", step(fmt.Sprint(id), n)); err == nil {
					acknowledged[id].Store(int64(n))
				}
				if id == 0 && n%4 == 0 {
					progress <- struct{}{}
				}
			}
			return err
		})
	}
	for crash := range 10 {
		<-progress
		answered := int(acknowledged[1].Load())
		read := get(t, store, "2", "count")
		survivor := open(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: crash % 2 * 50, RNG: rand.New(rand.NewPCG(1, 0))}))
		requireSteps(t, survivor, "1", answered)
		seen, _ := strconv.Atoi(read)
		requireSteps(t, survivor, "2", seen)
		require.NoError(t, survivor.Close())
	}
	require.NoError(t, writers.Wait())
}

// breakingDisk fails every change from the nth that touches a kind of file, until it is mended.
type breakingDisk struct {
	file      string
	countdown atomic.Int64
	broken    atomic.Bool
}

func (d *breakingDisk) inject(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() != errorfs.OpIsWrite || op.Kind == errorfs.OpFileClose {
		return nil
	}
	if strings.Contains(op.Path, d.file) && d.countdown.Add(-1) == 0 {
		d.broken.Store(true)
	}
	if d.broken.Load() {
		return syscall.ENOSPC
	}
	return nil
}

func TestAFailingDiskGivesErrorsAndIsRecoveredFrom(t *testing.T) {
	for _, file := range []string{".log", ".sst", "MANIFEST", ""} {
		for _, nth := range []int64{1, 2, 3, 5, 8, 13, 21} {
			t.Run(fmt.Sprint(file, nth), func(t *testing.T) { failAndRecover(t, &breakingDisk{file: file}, nth) })
		}
	}
}

func failAndRecover(t *testing.T, breaker *breakingDisk, nth int64) {
	disk := vfs.NewCrashableMem()
	store := open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(breaker.inject)))
	breaker.countdown.Store(nth)
	n := 1
	for ; store.Write(t.Context(), "n", step("", n)) == nil; n++ {
		require.Less(t, n, 1000, "the disk never broke")
	}
	require.ErrorIs(t, store.Write(t.Context(), "n", step("", n)), syscall.ENOSPC, "a repeat is not acknowledged")
	require.Equal(t, n-1, requireSteps(t, store, "", n-1), "reads go on, and show only what was acknowledged")
	requireSteps(t, open(t, disk.CrashClone(vfs.CrashCloneCfg{})), "", n-1)

	breaker.broken.Store(false)
	require.NoError(t, store.Write(t.Context(), "n", step("", n)))
	require.NoError(t, store.Write(t.Context(), "n", step("", n+1)))
	requireSteps(t, open(t, disk.CrashClone(vfs.CrashCloneCfg{})), "", n+1)
}

func TestADiskThatFailsDuringOpenLosesNothing(t *testing.T) {
	disk := vfs.NewCrashableMem()
	require.NoError(t, open(t, disk).Write(t.Context(), "n", step("", 1), step("", 2)))
	for nth, failed := int64(1), true; failed; nth++ {
		crashed := disk.CrashClone(vfs.CrashCloneCfg{})
		breaker := &breakingDisk{}
		breaker.countdown.Store(nth)
		if store, err := Open("/data/store", testOptions(errorfs.Wrap(crashed, errorfs.InjectorFunc(breaker.inject)))); err == nil {
			require.NoError(t, store.Close())
		}
		failed = breaker.broken.Load()
		requireSteps(t, open(t, crashed), "", 2)
	}
}

// With the fuse blown compactions fail, so level 0 fills up until a write has to wait for one.
func TestAWriteStallEndsAfterAFailure(t *testing.T) {
	store := open(t, vfs.NewMem())
	store.committing.Lock() // or it would recover
	defer store.committing.Unlock()
	db := store.db
	db.fuse.attempt(func() error { return syscall.EIO })
	for n := range 40 {
		require.NoError(t, db.pebble.Set([]byte("k"), conformance.Noise(byte(n), 1<<20), pebble.NoSync))
	}
	require.ErrorIs(t, db.sync(), syscall.EIO)
}
