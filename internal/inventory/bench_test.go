package inventory_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory"
)

const fleetRows = 100_000

func fleetAddr(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)})
}

// fleetCSV has 5,000 services of 20 addresses.
func fleetCSV(properties bool) []byte {
	text := []byte("address,service,kind,owner,tier,zone\n")
	for i := range fleetRows {
		text = fmt.Appendf(text, "%s,service-%d,service", fleetAddr(i), i/20)
		if properties {
			text = fmt.Appendf(text, ",team-%d,%d,eu-1%c", i/2000, i/20%3, 'a'+i%3)
		}
		text = append(text, '\n')
	}
	return text
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkParse(b *testing.B) {
	for _, properties := range []bool{false, true} {
		b.Run(fmt.Sprint("properties=", properties), func(b *testing.B) {
			text := fleetCSV(properties)
			before := liveHeap()
			b.ReportAllocs()
			var inv *inventory.Inventory
			for b.Loop() {
				var err error
				inv, err = inventory.Parse("fleet", text)
				require.NoError(b, err)
			}
			b.ReportMetric((liveHeap()-before)/1e6, "MB-held")
			runtime.KeepAlive([]any{inv, text})
		})
	}
}

func BenchmarkLookup(b *testing.B) {
	inv := parse(b, string(fleetCSV(false)))
	for i := 0; b.Loop(); i = (i + 48271) % fleetRows {
		if h, _, _ := inv.Lookup(fleetAddr(i), "", 0); h == nil {
			b.Fatal("not found")
		}
	}
}
