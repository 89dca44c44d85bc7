package memory_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/memory"
)

func TestConformance(t *testing.T) { conformance.RunEngine(t, memory.New()) }

func Benchmark100000RandomPuts(b *testing.B) {
	var batch sinks.Batch
	for key := range slices.Chunk(conformance.Noise(0, 100_000*24), 24) {
		batch.Puts = append(batch.Puts, sinks.Entry{Key: key, Value: key})
	}
	for b.Loop() {
		require.NoError(b, memory.New().Write(b.Context(), "n", batch))
	}
}
