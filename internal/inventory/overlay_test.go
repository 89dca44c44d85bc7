package inventory_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// modelHolder takes facts of pods in order of their starts, which differ.
func modelHolder(facts []fact.Fact, at int64) string {
	name := ""
	for _, f := range facts {
		switch service := f.What.Value().Service; {
		case f.From <= at && at < f.Until:
			name = service
		case f.From <= at && service != name:
			name = ""
		case f.From > at && name == "" && f.From-at <= 60:
			return service
		}
	}
	return name
}

func TestOverlayMatchesAModelAndLeavesEarlierInventoriesAlone(t *testing.T) {
	addr := netip.MustParseAddr("10.0.0.1")
	rapid.Check(t, func(t *rapid.T) {
		starts := rapid.SliceOfNDistinct(rapid.Int64Range(100, 600), 1, 8, rapid.ID).Draw(t, "starts")
		overlay := inventory.NewOverlay(parse(t))
		var facts []fact.Fact
		var inventories []*inventory.Inventory
		for _, from := range starts {
			f := fact.Statement{Source: "s", Service: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")}.Held(addr, from)
			overlay.Put(f)
			if rapid.Bool().Draw(t, "ends") {
				overlay.Inventory()
				f.Until = from + rapid.Int64Range(1, 200).Draw(t, "length")
				overlay.Put(f)
			}
			facts = append(facts, f)
			inventories = append(inventories, overlay.Inventory())
		}
		for i, inv := range inventories {
			known := slices.SortedFunc(slices.Values(facts[:i+1]), func(a, b fact.Fact) int { return int(a.From - b.From) })
			for at := int64(1); at < 850; at++ {
				h, from, until := inv.Lookup(addr, "", at)
				if want := modelHolder(known, at); want != nameOf(h) || at < from || at >= until ||
					want != modelHolder(known, max(from, 1)) || want != modelHolder(known, until-1) {
					t.Fatalf("at %d: %q in [%d, %d), not %q", at, nameOf(h), from, until, want)
				}
			}
		}
		require.Same(t, inventories[len(inventories)-1], overlay.Inventory())
	})
}

func TestRoutesGoByTime(t *testing.T) {
	overlay := inventory.NewOverlay(parse(t))
	for _, r := range []struct {
		target      string
		from, until int64
	}{{"blue", 100, 200}, {"green", 190, 300}} {
		f := fact.Statement{Source: "s", Service: "web.svc", Role: fact.Route, Port: 80, Value: r.target}.Held(netip.Addr{}, r.from)
		f.Until = r.until
		overlay.Put(f)
	}
	service := overlay.Inventory().Service("web.svc")
	for during, want := range map[[2]int64]string{{0, 50}: "blue", {0, 190}: "blue", {150, 250}: "", {200, 900}: "green", {800, 900}: "green"} {
		assert.Equal(t, want, service.RoutesDuring(during[0], during[1])[80], fmt.Sprint(during))
	}
	assert.Equal(t, map[uint16]string{80: "green"}, service.Routes)
}

func BenchmarkLookupOfPods(b *testing.B) {
	overlay := inventory.NewOverlay(parse(b))
	for i := range fleetRows {
		overlay.Put(fact.Statement{Source: "s", Service: fmt.Sprint("service-", i/20)}.Held(fleetAddr(i), 1000))
	}
	inv := overlay.Inventory()
	for i := 0; b.Loop(); i = (i + 48271) % fleetRows {
		if h, _, _ := inv.Lookup(fleetAddr(i), "", 2000); h == nil {
			b.Fatal("not found")
		}
	}
}
