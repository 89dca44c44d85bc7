package decide_test

import (
	"fmt"
	"net/netip"
	"os"
	"testing"
	"sort"

	"pgregory.net/rapid"

	old "github.com/svcmap/svcmap/internal/graph/oldtopology"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
)

func TestOracle(t *testing.T) {
	for _, m := range []mix{{}, {routers: true}, {names: true}, {names: true, stable: true}, {observers: true}, {observers: true, names: true, stable: true}} {
	runs, bad := 0, 0
	var smallest []string
	rapid.Check(t, func(t *rapid.T) {
		traffic := rapid.SliceOfN(rapid.Custom(m.item), rapid.IntRange(1, 30).Draw(t, "least"), 60).Draw(t, "traffic")
		var lookup decide.Lookup
		if m.names && !m.stable { lookup = inventory }
		clues := map[old.Period]*old.Clues{}
		for p := range old.Period(20) { clues[p] = old.NewClues() }
		totals := totalsOf(traffic)
		for at, parts := range totals { clues[old.Window(at.window).Period()].Learn(old.Window(at.window), decoded(t, parts...)) }
		if lookup != nil { for _, c := range clues { c.Unnamed.Attribute(func(a netip.Addr, n string, at int64) (old.Endpoint, []uint16, int64) { h, p, u := inventory(a, n, at); return old.Endpoint(h), p, u }) } }
		got := plainly(t, traffic, lookup)
		var diffs []string
		for at, parts := range totals {
			p := old.Window(at.window).Period()
			v := old.Decide([]*old.Clues{clues[p-1], clues[p], clues[p+1]})
			sums := decoded(t, parts...)
			old.Rename(sums, old.Window(at.window), v)
			want := map[old.Link]old.Ends{}
			for _, f := range old.Settle(nil, sums, v) { f.Ends.Add(want[f.Link]); want[f.Link] = f.Ends }
			set := map[string]int{}
			for l, e := range want { set[fmt.Sprintf("%v %v %v", at, l, e)]++ }
			for l, e := range got[at] { set[fmt.Sprintf("%v %v %v", at, l, e)]-- }
			for k, n := range set { if n != 0 { diffs = append(diffs, fmt.Sprint(k, " old:", n)) } }
		}
		runs++
		if len(diffs) > 0 {
			bad++
			sort.Strings(diffs)
			for _, it := range traffic {
				s := decoded(t, it.sums)
				for rows := range topology.Rows(s) { r := rows[0]; diffs = append(diffs, fmt.Sprintf("   %v %v %v %v %v %x", it.at, s.Endpoints, r.Key, r.PortUse, r.Times, func() any { return s.WitnessWords }())) }
				if len(s.Callers) == 0 { diffs = append(diffs, fmt.Sprintf("   %v %x %v %x", it.at, s.Holdings, s.Names, s.Namings)) }
			}
			if smallest == nil || len(diffs) < len(smallest) { smallest = diffs }
		}
	})
	fmt.Fprintln(os.Stdout, m, "differ", bad, "of", runs)
	for _, d := range smallest { fmt.Println(d) }
	}
}
