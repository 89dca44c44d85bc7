package oneshot

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// comfortableHeap may be used freely. Above it, garbage is kept to leastPercent of the live heap.
	comfortableHeap = 176 << 20
	leastPercent    = 20
)

// paceCollector sets the garbage collector's target after each cycle, until stop is called. No fixed percentage will
// do: the default doubles the peak, and a low one collects a small heap dozens of times.
func paceCollector() (stop func()) {
	var mutex sync.Mutex
	stopped, before := false, debug.SetGCPercent(400)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var afterCycle func(struct{})
	afterCycle = func(struct{}) {
		mutex.Lock()
		defer mutex.Unlock()
		if stopped {
			return
		}
		metrics.Read(live)
		percent := 100*comfortableHeap/max(int(live[0].Value.Uint64()), 1) - 100
		debug.SetGCPercent(min(max(percent, leastPercent), 400))
		runtime.AddCleanup(new([64]byte), afterCycle, struct{}{})
	}
	afterCycle(struct{}{})
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		stopped = true
		debug.SetGCPercent(before)
	}
}
