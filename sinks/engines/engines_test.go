package engines

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/testenv"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
	"github.com/svcmap/svcmap/sinks/pebblestore"
	"github.com/svcmap/svcmap/sinks/spread"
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
	_, err = stamp.Claim(t.Context(), raw, formatStamp, "2")
	require.NoError(t, err)
	require.NoError(t, raw.Close())
	for range 2 { // The second shows that the first let go of the folder.
		_, err = Open(t.Context(), Config{DataDir: dir})
		require.ErrorIs(t, err, ErrNewerFormat)
	}
}

func BenchmarkPebble(b *testing.B) {
	conformance.Benchmark(b, open(b, Config{DataDir: b.TempDir()}))
}

func BenchmarkPostgres(b *testing.B) {
	conformance.Benchmark(b, open(b, Config{URLs: []string{testenv.StartPostgres(b).URL}}))
}
