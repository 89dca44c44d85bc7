package conformance

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
)

const benchIDs, benchEntities, benchWindows = 16, 100, 12

// Benchmark measures a store under the product's kinds of load, and closes it.
func Benchmark(b *testing.B, store sinks.Store) {
	b.Helper()
	defer store.Close()
	batches := entityBatches()
	b.Run("Write19200Values", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, store.Write(b.Context(), "bench", batches...))
		}
	})
	b.Run("Scan12Values", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			_, err := store.Scan(b.Context(), "bench", "0", sinks.Prefix(fmt.Appendf(nil, "service-%d/", i%benchEntities)), 1024)
			require.NoError(b, err)
		}
	})
	b.Run("SmallWritesInParallel", func(b *testing.B) {
		b.SetParallelism(8)
		b.RunParallel(func(pb *testing.PB) {
			for id := fmt.Sprint(rand.Uint64()); pb.Next(); {
				key := fmt.Sprint(rand.Uint64())
				if err := store.Write(b.Context(), "small", sinks.Batch{ID: id, If: Pairs(key, ""), Puts: Pairs(key, key)}); err != nil {
					b.Error(err)
				}
			}
		})
	})
}

func entityBatches() []sinks.Batch {
	noise := Noise(0, 1<<20)
	batches := make([]sinks.Batch, benchIDs)
	for id := range batches {
		batches[id].ID = fmt.Sprint(id)
		for _, i := range rand.Perm(benchEntities * benchWindows) {
			key := fmt.Appendf(nil, "service-%d/%08d", i/benchWindows, i%benchWindows)
			batches[id].Puts = append(batches[id].Puts, sinks.Entry{Key: key, Value: noise[i*500:][:300]})
		}
	}
	return batches
}
