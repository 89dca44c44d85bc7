package oneshot_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/oneshot"
)

// BenchmarkMap is for profiling. SVCMAP_BENCH_INPUT names a log. An inventory.csv beside it, as `make bench` leaves, is used.
func BenchmarkMap(b *testing.B) {
	input := os.Getenv("SVCMAP_BENCH_INPUT")
	if input == "" {
		b.Skip("SVCMAP_BENCH_INPUT is not set")
	}
	files, err := readers.Files([]string{input})
	require.NoError(b, err)
	job := oneshot.Job{Files: files}
	job.Inventories, err = filepath.Glob(filepath.Join(filepath.Dir(input), "inventory.csv"))
	require.NoError(b, err)
	for b.Loop() {
		graph, err := mapOf(b.Context(), job)
		require.NoError(b, err)
		require.NoError(b, render.Map(io.Discard, "json", graph))
	}
}
