package server

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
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
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/unused:bytes"}}
	var last int64
	var others recentUse
	for ok := true; ok; ok = pause.For(ctx, 100*time.Millisecond) {
		metrics.Read(sample)
		live := int64(sample[0].Value.Uint64())
		if live == last {
			continue // there has been no collection
		}
		last = live
		latest := live - caches.Used()
		caches.SetLimit(shares.cacheLimit(others.lasting(time.Now(), latest), latest))
		if os.Getenv("GOMEMLIMIT") == "" {
			// The limit also counts the gaps between objects, which no collection gives back.
			debug.SetMemoryLimit(shares.heapLimit(live + int64(sample[1].Value.Uint64())))
		}
	}
}

// recentUse holds what the collections of the last seconds found in use, besides the caches.
type recentUse []use

type use struct {
	at    time.Time
	bytes int64
}

// lasting notes the latest, and returns the least.
func (r *recentUse) lasting(now time.Time, latest int64) int64 {
	const lasts = 10 * time.Second
	*r = append(slices.DeleteFunc(*r, func(u use) bool { return now.Sub(u.at) > lasts }), use{now, latest})
	return slices.MinFunc(*r, func(a, b use) int { return cmp.Compare(a.bytes, b.bytes) }).bytes
}

// cacheLimit leaves the collector a fifth of the heap. Brief work may take that too, since caches that gave way to it would
// cost far more to load again. They keep a quarter of their share in any case.
func (m memoryShares) cacheLimit(lasting, latest int64) int64 {
	return min(max(min(m.heap/5*4-lasting, m.heap-latest), m.caches/4), m.caches)
}

// heapLimit gives way while what is in use does not fit. The collector would run without a break, and free nothing.
func (m memoryShares) heapLimit(live int64) int64 { return max(m.heap, live/5*6) }
