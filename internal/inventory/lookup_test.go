package inventory_test

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/inventory"
)

func parse(t require.TestingT, contents ...string) *inventory.Inventory {
	files := make([]inventory.File, len(contents))
	for i, content := range contents {
		files[i] = inventory.File{Name: fmt.Sprint("file", i), Content: []byte(content)}
	}
	inv, err := inventory.Combine(files...)
	require.NoError(t, err)
	return inv
}

func holder(inv *inventory.Inventory, addr, network string) *inventory.Holder {
	h, _, _ := inv.Lookup(netip.MustParseAddr(addr), network, 1_800_000_000)
	return h
}

func nameOf(h *inventory.Holder) string {
	if h == nil {
		return ""
	}
	return h.Service
}

func TestLookup(t *testing.T) {
	inv := parse(t, `address,service,network
10.0.0.0/8,corp,
10.1.0.0/24,pods,
10.1.0.5,db,
2001:db8::/32,six,
2001:db8::1,six-one,
::ffff:10.1.0.6,mapped,
172.16.0.1,in-a,a
172.16.0.1,in-b,b
172.16.0.2,same,a
172.16.0.2,same,b
172.16.0.3,only-a,a
172.16.0.4,own,a
172.16.0.4,shared,
172.17.0.1,peer,b
172.18.0.0/24,range-b,b
172.18.0.1,host-c,c
192.168.0.0/15,wide,d
192.169.0.1,inside-wide,a
10.2.0.1,under-corp,b
`)
	for _, c := range []struct{ addr, network, want string }{
		{"10.1.0.5", "", "db"},
		{"10.1.0.5", "unheard-of", "db"},
		{"::ffff:10.1.0.5", "", "db"},
		{"10.1.0.6", "", "mapped"},
		{"10.1.0.7", "a", "pods"},
		{"10.9.9.9", "", "corp"},
		{"11.0.0.1", "", ""},
		{"2001:db8::1", "", "six-one"},
		{"2001:db8:1::", "", "six"},
		{"172.16.0.1", "a", "in-a"},
		{"172.16.0.1", "b", "in-b"},
		{"172.16.0.1", "", ""},
		{"172.16.0.1", "c", ""},
		{"172.16.0.2", "", "same"},
		{"172.16.0.3", "", "only-a"},
		{"172.16.0.3", "b", ""},
		{"172.16.0.3", "c", "only-a"},
		{"172.16.0.3", "unheard-of", ""},
		{"172.16.0.4", "a", "own"},
		{"172.16.0.4", "b", "shared"},
		{"172.17.0.1", "a", "peer"},
		{"172.18.0.1", "", ""},
		{"172.18.0.2", "", "range-b"},
		{"192.169.0.1", "d", "wide"},
		{"10.2.0.1", "a", "under-corp"},
	} {
		assert.Equal(t, c.want, nameOf(holder(inv, c.addr, c.network)), "%s from %q", c.addr, c.network)
	}
	assert.Empty(t, holder(inv, "172.16.0.2", "").Network, "which of the two is not known")
	assert.Equal(t, []string{"corp", "db", "pods"}, inv.HoldersOf(netip.MustParseAddr("10.1.0.5")))
	assert.Equal(t, []string{"in-a", "in-b"}, inv.HoldersOf(netip.MustParseAddr("172.16.0.1")))
	assert.Empty(t, inv.HoldersOf(netip.Addr{}))
}

func TestLookupSpans(t *testing.T) {
	inv := parse(t, `address,service,from,until
10.0.0.1,new,1000000300,
10.0.0.1,old,1000000100,1000000150
10.0.0.1,old,1000000140,1000000200
10.0.0.1,blink,1000000250,1000000250
0.0.0.0/0,rest,1000000220,
`)
	for at, want := range map[int64][]any{
		0:          {"", int64(math.MinInt64), int64(1000000100)},
		1000000100: {"old", int64(1000000100), int64(1000000200)},
		1000000200: {"", int64(1000000200), int64(1000000220)},
		1000000250: {"rest", int64(1000000220), int64(1000000300)},
		1000000300: {"new", int64(1000000300), int64(math.MaxInt64)},
	} {
		h, from, until := inv.Lookup(netip.MustParseAddr("10.0.0.1"), "", at)
		assert.Equal(t, want, []any{nameOf(h), from, until}, at)
	}
}

func TestEqualHoldersAreOnePointer(t *testing.T) {
	inv := parse(t, "address,service,zone,ports\n10.0.0.1,web,a,443\n10.0.0.2,web,b,80\n10.0.0.3,web,a,\n")
	assert.Same(t, holder(inv, "10.0.0.1", ""), holder(inv, "10.0.0.3", ""))
	assert.Equal(t, &inventory.Holder{Service: "web", Zone: "b", Ports: []uint16{80, 443}}, holder(inv, "10.0.0.2", ""))
}

func TestAServiceInManyZones(t *testing.T) {
	text := []byte("address,service,zone\n")
	for i := range 80 {
		text = fmt.Appendf(text, "10.0.0.%d,web,zone-%d\n", i, i%40)
	}
	inv := parse(t, string(text))
	assert.Same(t, holder(inv, "10.0.0.39", ""), holder(inv, "10.0.0.79", ""))
	assert.Len(t, inv.Service("web").Properties["zone"], 40)
}

type modelRow struct {
	prefix           netip.Prefix
	service, network string
	from, until      int64
}

const epoch = 1_000_000_000

func csvOf(rows []modelRow) []byte {
	var text strings.Builder
	text.WriteString("address,service,network,from,until\n")
	for _, r := range rows {
		fmt.Fprintf(&text, "%s,%s,%s,%d,%d\n", r.prefix, r.service, r.network, r.from, r.until)
	}
	return []byte(text.String())
}

func contradictory(rows []modelRow) bool {
	for _, a := range rows {
		for _, b := range rows {
			if a.prefix == b.prefix && a.network == b.network && a.service != b.service && max(a.from, b.from) < min(a.until, b.until) {
				return true
			}
		}
	}
	return false
}

// modelLookup states the rules plainly, for prefixes no shorter than /16.
func modelLookup(rows []modelRow, addr netip.Addr, network string, at int64) string {
	best := map[string]modelRow{}
	known := network == ""
	near := false
	for _, r := range rows {
		if network != "" && r.network == network {
			known = true
			near = near || netip.PrefixFrom(r.prefix.Addr(), 16).Contains(addr)
		}
		if r.prefix.Contains(addr) && r.from <= at && at < r.until && r.prefix.Bits() > best[r.network].prefix.Bits() {
			best[r.network] = r
		}
	}
	own := best[""]
	if r, found := best[network]; found && r.prefix.Bits() >= own.prefix.Bits() {
		own = r
	}
	services := map[string]bool{}
	peers := 0
	name := own.service
	for _, r := range best {
		if known && !near && r.prefix.Bits() > own.prefix.Bits() {
			services[r.service] = true
			peers++
			name = r.service
		}
	}
	if len(services) > 1 || peers > 1 && network != "" {
		return ""
	}
	return name
}

func TestLookupMatchesAModel(t *testing.T) {
	addrs := rapid.Custom(func(t *rapid.T) netip.Addr {
		return netip.AddrFrom4([4]byte{10, rapid.ByteMax(1).Draw(t, "b"), rapid.ByteMax(1).Draw(t, "c"), rapid.ByteMax(1).Draw(t, "d")})
	})
	networks := rapid.SampledFrom([]string{"", "a", "b", "c"})
	anyRow := rapid.Custom(func(t *rapid.T) modelRow {
		from := epoch + rapid.Int64Range(0, 8).Draw(t, "from")
		return modelRow{
			netip.PrefixFrom(addrs.Draw(t, "addr"), rapid.SampledFrom([]int{32, 24, 16}).Draw(t, "bits")).Masked(),
			rapid.SampledFrom([]string{"x", "y"}).Draw(t, "service"), networks.Draw(t, "network"),
			from, from + rapid.Int64Range(1, 8).Draw(t, "length"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(anyRow, 4, 14).Draw(t, "rows")
		inv, err := inventory.Parse("model", csvOf(rows))
		require.Equal(t, contradictory(rows), err != nil, "%v", err)
		if err != nil {
			return
		}
		for range 20 {
			addr := addrs.Draw(t, "addr")
			network := networks.Draw(t, "network")
			at := epoch + rapid.Int64Range(-1, 17).Draw(t, "at")
			h, from, until := inv.Lookup(addr, network, at)
			require.True(t, from <= at && at < until)
			for other := max(from, epoch-1); other < min(until, epoch+18); other++ {
				require.Equal(t, modelLookup(rows, addr, network, other), nameOf(h))
				again, _, _ := inv.Lookup(addr, network, other)
				require.Same(t, h, again)
			}
		}
	})
}
