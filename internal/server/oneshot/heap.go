package oneshot

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/svcmap/svcmap/internal/base/hugepage"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const comfortableHeap = 192 << 20

// primeHeap readies the heap, unless the input is known to be too small to fill it.
func primeHeap(files []readers.File) {
	const large = 16 << 20
	var size int64
	for _, file := range files {
		if size += file.Size; size >= large || file.Name == readers.Stdin {
			hugepage.Prime(comfortableHeap)
			return
		}
	}
}

// heapGoal is the heap at which to collect again: a comfortable one while that is enough, then a fifth more than is
// live, and nearer the default of twice as much for large maps, whose many nodes make each cycle costly.
func heapGoal(live int) int { return max(comfortableHeap, live+live/5, 2*live-192<<20) }

// paceCollector sets the garbage collector's target after each cycle, until stop is called. No fixed percentage will
// do: the default doubles the peak, and a low one collects a small heap dozens of times.
func paceCollector() (stop func()) {
	var mutex sync.Mutex
	stopped := false
	before := debug.SetGCPercent(400)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var afterCycle func(struct{})
	afterCycle = func(struct{}) {
		mutex.Lock()
		defer mutex.Unlock()
		if stopped {
			return
		}
		metrics.Read(live)
		bytes := max(int(live[0].Value.Uint64()), 1)
		debug.SetGCPercent(min(100*(heapGoal(bytes)-bytes)/bytes, 400))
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
