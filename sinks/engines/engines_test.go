package engines

import (
	"context"
	"log/slog"
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/pebblestore"
	"github.com/svcmap/svcmap/sinks/routed"
	"github.com/svcmap/svcmap/sinks/spread"
	"github.com/svcmap/svcmap/test/testenv"
)

func open(t testing.TB, config Config) sinks.Store {
	store, err := Open(t.Context(), config)
	require.NoError(t, err)
	return store
}

func TestEmbedded(t *testing.T) {
	config := Config{DataDir: t.TempDir() + "/new/folder", Metrics: prometheus.NewRegistry()}
	conformance.Run(t, open(t, config))
	require.NoError(t, open(t, Config{DataDir: config.DataDir}).Close())
}

func TestSeveralDatabases(t *testing.T) {
	server := testenv.StartPostgres(t)
	urls := []string{server.URL, server.NewDatabase()}
	conformance.Run(t, open(t, Config{URLs: urls}))
	_, err := Open(t.Context(), Config{URLs: urls[:1]})
	require.ErrorIs(t, err, spread.ErrChanged)
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	raw, err := pebblestore.Open(dir, pebblestore.Options{})
	require.NoError(t, err)
	_, err = stamp.Claim(t.Context(), raw, formatStamp, strconv.Itoa(FormatVersion+1))
	require.NoError(t, err)
	require.NoError(t, raw.Close())
	for range 2 { // The second shows that the first let go of the folder.
		_, err = Open(t.Context(), Config{DataDir: dir})
		require.ErrorIs(t, err, ErrNewerFormat)
	}
}

// A full disk is the likeliest reason to move.
func TestTheMappingOfAFullDiskCanBeChanged(t *testing.T) {
	full, err := pebblestore.Open(t.TempDir(), pebblestore.Options{ReserveBytes: 1 << 62})
	require.NoError(t, err)
	router, err := routed.Open(t.Context(), routed.Engine{Engine: full, Name: "full"}, toMemory{}, slog.Default())
	require.NoError(t, err)
	store := Over(router)
	defer store.Close()
	require.ErrorIs(t, router.Room(), sinks.ErrNoRoom)
	require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{Deletes: []sinks.Range{{}}}))
	require.NoError(t, router.Begin(t.Context(), []string{"new"}, nil))
}

type toMemory struct{}

func (toMemory) Dial(context.Context, []string) (routed.Engine, error) {
	return routed.Engine{Engine: memory.New(), Name: "new"}, nil
}

func (toMemory) Conceal(_ context.Context, urls []string) ([]string, error) { return urls, nil }

func BenchmarkPebble(b *testing.B) {
	conformance.Benchmark(b, open(b, Config{DataDir: b.TempDir()}))
}

func BenchmarkPostgres(b *testing.B) {
	conformance.Benchmark(b, open(b, Config{URLs: []string{testenv.StartPostgres(b).URL}}))
}
