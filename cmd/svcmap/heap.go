package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
)

// limitHeap holds Go's soft limit until the context ends.
func limitHeap(ctx context.Context, wanted int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ok := true; ok; ok = pause.For(ctx, 200*time.Millisecond) {
		metrics.Read(live)
		debug.SetMemoryLimit(heapLimit(wanted, int64(live[0].Value.Uint64())))
	}
}

// heapLimit gives way while what is in use does not fit. The collector would run without a break, and free nothing.
func heapLimit(wanted, live int64) int64 { return max(wanted, live/4*5) }
