package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
)

// memoryShares divides Config.Memory. The heap leaves room for the program's own code, and for the store's cache, which
// lies outside it in a build with cgo.
type memoryShares struct{ storeCache, heap, caches, credit, bodies int64 }

func (c Config) shares() memoryShares {
	return memoryShares{
		storeCache: c.Memory / 8, heap: c.Memory * 14 / 16,
		caches: c.Memory * 8 / 16, credit: c.Memory / 16, bodies: c.Memory / 16,
	}
}

// holdMemory sets Go's soft limit, and takes from the caches what the work in progress is seen to need.
func (s *Server) holdMemory(ctx context.Context) (stop, error) {
	if !s.config.OwnsProcess {
		return func(context.Context) error { return nil }, nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go s.followHeap(ctx)
	return func(context.Context) error {
		cancel()
		return nil
	}, nil
}

func (s *Server) followHeap(ctx context.Context) {
	shares := s.config.shares()
	caches := s.pipeline.Env.Caches
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var last int64
	for ok := true; ok; ok = pause.For(ctx, 100*time.Millisecond) {
		metrics.Read(sample)
		live := int64(sample[0].Value.Uint64())
		if live == last {
			continue // there has been no collection
		}
		last = live
		caches.SetLimit(shares.cacheLimit(live - caches.Used()))
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(shares.heapLimit(live))
		}
	}
}

// cacheLimit leaves the collector a fifth of the heap. The caches keep a quarter of their share in any case.
func (m memoryShares) cacheLimit(others int64) int64 {
	return min(max(m.heap/5*4-others, m.caches/4), m.caches)
}

// heapLimit gives way while what is in use does not fit. The collector would run without a break, and free nothing.
func (m memoryShares) heapLimit(live int64) int64 { return max(m.heap, live/5*6) }
