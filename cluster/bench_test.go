//go:build unix

package cluster

import (
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/svcmap/svcmap/test/testenv"
)

// measure reports the CPU time of the whole process, since the work is spread over goroutines.
func measure(b *testing.B, calls int, run func()) {
	b.Helper()
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.ReportAllocs()
	before := cpu()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(cpu()-before)/float64(b.N*calls), "cpu-ns/call")
}

func benchmarkCalls(b *testing.B, m *Member, calls []Call) {
	b.Helper()
	requireEchoes(b, calls, m.AskAll(b.Context(), testKind, calls))
	measure(b, len(calls), func() { m.AskAll(b.Context(), testKind, calls) })
}

func BenchmarkAsk(b *testing.B) {
	benchmarkCalls(b, start(b, Config{}, kindOf(echo)), numberedCalls(1))
}

func BenchmarkAskAll(b *testing.B) {
	benchmarkCalls(b, start(b, Config{}, kindOf(echo)), numberedCalls(5000))
}

func BenchmarkActivateAndDrop(b *testing.B) {
	m := start(b, Config{}, kindOf(echo))
	calls := numberedCalls(5000)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	m.AskAll(b.Context(), testKind, calls)
	size := (heap() - before) / float64(len(calls))
	measure(b, len(calls), func() {
		m.Drop(testKind)
		m.AskAll(b.Context(), testKind, calls)
	})
	b.ReportMetric(size, "B/activation")
}

// BenchmarkRemote counts the CPU of both members.
func BenchmarkRemote(b *testing.B) {
	members := startCluster(b, testenv.StartConsul(b), 2, kindOf(echo))
	identity := ownedBy(members[1])
	for _, size := range []int{100, 256 << 10, 250 << 20} {
		b.Run(strconv.Itoa(size)+"B", func(b *testing.B) {
			benchmarkCalls(b, members[0], []Call{{Identity: identity, Message: wrapperspb.Bytes(make([]byte, size))}})
		})
	}
	calls := slices.DeleteFunc(numberedCalls(10_000), func(c Call) bool { return members[0].Owns(testKind, c.Identity) })
	for i := range calls {
		calls[i].Message = calls[0].Message
	}
	b.Run("AskAll", func(b *testing.B) { benchmarkCalls(b, members[0], calls) })
}
