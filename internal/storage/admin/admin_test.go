package admin

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/internal/storage/retention"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/engines"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/routed"
)

type fixture struct {
	*testing.T
	*Admin
	engine *memory.Store
	now    time.Time
}

func newFixture(t *testing.T, capacity int64) *fixture {
	f := &fixture{T: t, engine: memory.New(), now: time.Date(2030, 5, 1, 12, 0, 0, 0, time.UTC)}
	router, err := routed.Open(t.Context(), routed.Engine{Engine: f.engine, Label: "memory"}, nil, nil)
	require.NoError(t, err)
	history := retention.New(f.engine, rollup.Policy{}, time.Now, slog.New(slog.DiscardHandler))
	f.Admin = New(Config{
		History: func() *retention.Settings { return history },
		Store:   engines.Over(router), Blobs: blobs.Folder(t.TempDir()), Capacity: capacity,
		Metrics: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return f.now },
	})
	return f
}

func (f *fixture) put(namespace string, key []byte, size int) {
	batch := sinks.Batch{ID: "0", Puts: []sinks.Entry{{Key: key, Value: conformance.Noise(0, size)}}}
	require.NoError(f, f.config.Store.Write(f.Context(), namespace, batch))
}

func (f *fixture) status() (*StoreStatus, string) {
	f.latest.Store(nil)
	status, err := f.Status(f.Context())
	require.NoError(f, err)
	var text strings.Builder
	require.NoError(f, status.WriteText(&text))
	return status, text.String()
}

func TestSizesAreCountedByArea(t *testing.T) {
	f := newFixture(t, 0)
	f.put(layout.Links, []byte("b\x01node"), 300_000)
	f.put(layout.Links, []byte("e"), 2000)
	f.put(layout.Links, []byte("unknown"), 10_000)
	f.put("new namespace", []byte("k"), 40_000)
	require.NoError(t, f.Blobs().Put(t.Context(), "cold/ipc/a.parquet", make([]byte, 7000)))
	require.NoError(t, f.Blobs().Put(t.Context(), "spans/a.parquet", make([]byte, 9000)))
	manifest := &rollup.Manifest{Entries: []rollup.Entry{{Period: 1, Held: rollup.Days}, {Period: 2, Held: rollup.Hours}, {Period: 3}, {Period: 4, Uncompacted: true}}}
	encoded, err := manifest.Encode().MarshalVT()
	require.NoError(t, err)
	at := layout.Manifest(calls.Network)
	require.NoError(t, f.config.Store.Write(t.Context(), at.Namespace, sinks.Swap(layout.ID(at.Partition), at.Key, nil, encoded)))
	status, text := f.status()
	require.Regexp(t, `network +uncompacted +2.0 kB\nnetwork +1h +300 kB +0.5 +600 kB\nnetwork +index +\d+ B\nipc +cold +7.0 kB\ntrace +span files +9.0 kB\nall +other +50 kB\n`, text)
	require.InDelta(t, 368_000, status.TotalBytes, 200)
	require.Contains(t, text, "--store-capacity")
	require.Zero(t, status.DiskFullAt)
}

func TestGrowthForetellsAFullDisk(t *testing.T) {
	const daily = 1_000_000
	f := newFixture(t, 50*daily)
	_, text := f.status()
	require.Contains(t, text, "not been measured for long enough")
	var status *StoreStatus
	for i := range byte(40) {
		f.now = f.now.Add(day)
		f.put(layout.Links, []byte{'b', 0, i}, daily)
		status, text = f.status()
	}
	require.WithinDuration(t, f.now.Add(10*day), status.DiskFullAt, 2*time.Hour)
	require.Len(t, status.Growth, 32)
	require.Regexp(t, `network +5m +40 MB +\+1.0 MB`, text)
	require.Regexp(t, `2030-06-09 +\+1.0 MB +40 MB`, text)
	families, err := f.config.Metrics.Gather()
	require.NoError(t, err)
	require.Len(t, families, 6)

	f.now = f.now.Add(day)
	require.NoError(t, f.config.Store.Write(t.Context(), layout.Links, sinks.Batch{ID: "0", Deletes: []sinks.Range{{}}}))
	f.latest.Store(nil)
	fullAt, err := f.DiskFullAt(t.Context())
	require.NoError(t, err)
	require.Zero(t, fullAt, "a store that shrinks")
}

func TestVerifyNamesWhatIsDamaged(t *testing.T) {
	f := newFixture(t, 0)
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, []struct{ Text string }{{"a value to damage"}}))
	f.put("sound", []byte("k"), 100_000)
	f.put("harmed", []byte("k"), 100_000)
	require.NoError(t, f.Blobs().Put(t.Context(), "a.parquet", file.Bytes()))
	verdict, err := f.Verify(t.Context())
	require.NoError(t, err)
	require.Equal(t, &StoreCheck{Contents: backup.Contents{Entries: 2, EntryBytes: 200_002, Blobs: 1, BlobBytes: int64(file.Len())}, Problems: []string{}}, verdict)

	require.NoError(t, f.engine.Write(t.Context(), "harmed", sinks.Batch{ID: "0", Deletes: []sinks.Range{sinks.Prefix([]byte("p"))}}))
	require.NoError(t, f.Blobs().Put(t.Context(), "b.parquet", file.Bytes()[:file.Len()-1]))
	require.NoError(t, f.Blobs().Put(t.Context(), "c.parquet", bytes.ReplaceAll(file.Bytes(), []byte("value"), []byte("VALUE"))))
	require.NoError(t, f.config.Store.Write(t.Context(), "refs", sinks.Batch{Puts: conformance.Pairs("k", "cold/lost.parquet")}))
	verdict, err = f.Verify(t.Context())
	require.NoError(t, err)
	require.Regexp(t, `^namespace harmed, id 0: .*damaged.*\nblob cold/lost.parquet: .*missing.*\nblob b.parquet: .*\nblob c.parquet: .*$`, strings.Join(verdict.Problems, "\n"))
}

func TestBlobsFollowTheStore(t *testing.T) {
	ctx := t.Context()
	outgrown := false
	files := &followingBlobs{folder: blobs.Folder(t.TempDir()), inStore: blobs.InStore{Store: memory.New()}, outgrown: func() bool { return outgrown }}
	holds := func(store blobs.Store, want ...string) {
		names, err := store.List(ctx, "", backup.AfterAllNames)
		require.NoError(t, err)
		require.ElementsMatch(t, want, names)
		for _, name := range names {
			content, err := store.Get(ctx, name)
			require.NoError(t, err)
			require.Equal(t, name, string(content))
		}
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		outgrown = name == "d"
		require.NoError(t, files.Put(ctx, name, []byte(name)))
	}
	require.NoError(t, files.inStore.Put(ctx, "b", []byte("b"))) // as a crash leaves it
	holds(files, "a", "b", "c", "d")
	require.NoError(t, files.Delete(ctx, "b"))
	require.NoError(t, files.moveAll(ctx))
	holds(files.folder)
	holds(files.inStore, "a", "c", "d")
}
