package decider_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/sinks/memory"
)

// growths give the nth connection of traffic whose evidence grows without end, and all at one node.
var growths = map[string]func(n int) connection{
	"churn": func(n int) connection {
		return connection{service(fmt.Sprint("job-", n)), db, 5432, uint16(32768 + n%28000)}
	},
	"sweep": func(n int) connection {
		addr := netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
		return connection{web, topology.NewEndpoint(topology.Address, addr.String(), "", ""), 22, uint16(32768 + n%28000)}
	},
}

func (m *member) feed(nth func(int) connection, from, to, atOnce int) {
	var all []connection
	for n := from; n < to; n++ {
		all = append(all, nth(n))
	}
	for some := range slices.Chunk(all, atOnce) {
		_, err := m.consult(first, sumsOf(some...))
		require.NoError(m, err)
	}
}

func TestEachFactOfALargeWindowGetsItsOwnAnswer(t *testing.T) {
	const callers = 40_000 // more than one message holds
	var all []connection
	for n := range callers {
		all = append(all, connection{db, service(fmt.Sprint("job-", n)), 443, 40000})
	}
	all = append(append(all, doubtful), telling...)
	edges := start(t, memory.New()).edges(first, all...)
	require.Equal(t, []string{"db > job-39999", "web > db", "api > db", "job > db"}, edges[callers-1:])
}

func eachSize(b *testing.B, run func(b *testing.B, nth func(int) connection, size int)) {
	for _, name := range []string{"churn", "sweep"} {
		for _, size := range []int{50_000, 500_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) { run(b, growths[name], size) })
		}
	}
}

func BenchmarkLoading(b *testing.B) {
	for _, atOnce := range []int{1000, 500_000} {
		b.Run(fmt.Sprint("by", atOnce), func(b *testing.B) {
			eachSize(b, func(b *testing.B, nth func(int) connection, size int) {
				for b.Loop() {
					m := start(b, memory.New())
					m.feed(nth, 0, size, atOnce)
					m.env.Member.Drop(decider.Name)
				}
			})
		})
	}
}

func BenchmarkOneMoreRecord(b *testing.B) {
	eachSize(b, func(b *testing.B, nth func(int) connection, size int) {
		m := start(b, memory.New())
		m.feed(nth, 0, size, size)
		m.feed(nth, size, size+1, 1) // the first makes room for more
		for n := size + 1; b.Loop(); n++ {
			m.feed(nth, n, n+1, 1)
		}
	})
}
