package decide_test

import (
	"fmt"
	"net/netip"
	"testing"
	"os"
	"sort"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	old "github.com/svcmap/svcmap/internal/graph/oldtopology"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
)

func TestFormat1Oracle(t *testing.T) {
	for _, m := range []mix{{}, {names: true, stable: true}, {names: true}, {observers: true}, {observers: true, names: true}} {
		runs, bad := 0, 0
		var smallest []string
		rapid.Check(t, func(t *rapid.T) {
			traffic := rapid.SliceOfN(rapid.Custom(m.item), rapid.IntRange(2, 20).Draw(t, "least"), 40).Draw(t, "traffic")
			var lookup decide.Lookup
			if m.names && !m.stable { lookup = inventory }
			cutAt := rapid.IntRange(1, len(traffic)-1).Draw(t, "cut")
			totals := totalsOf(traffic[:cutAt])
			clues := map[old.Period]*old.Clues{}
			for p := range old.Period(20) { clues[p] = old.NewClues() }
			for at, parts := range totals { clues[old.Window(at.window).Period()].Learn(old.Window(at.window), decoded(t, parts...)) }
			if lookup != nil { for _, c := range clues { c.Unnamed.Attribute(func(a netip.Addr, n string, at int64) (old.Endpoint, []uint16, int64) { h, p, u := inventory(a, n, at); return old.Endpoint(h), p, u }) } }
			w := &world{T: t, local: decide.NewLocal(shards, lanes), windows: map[place]*window{}}
			w.local.Lookup = lookup
			for p := topology.Period(10); p < 14; p++ {
				var three []decide.Format1
				for _, n := range p.Around() { three = append(three, decide.Format1{Period: n, Clues: clues[old.Period(n)].Encode(), Unnamed: clues[old.Period(n)].Unnamed.Encode()}) }
				l, err := decide.FromFormat1(three, shards, lanes)
				require.NoError(t, err)
				for q := range decide.Questions { for s := range shards {
					var log [][]byte
					for e := range l.Shard(q, s).Packed(p) { log = append(log, e) }
					require.NoError(t, w.local.Shard(q, s).Load(p, log))
				} }
			}
			before := plainly(t, traffic[:cutAt], lookup)
			for at, parts := range totals { w.windows[at] = &window{merged: parts} }
			w.run(traffic[cutAt:])
			want := plainly(t, traffic, lookup)
			var diffs []string
			for at, win := range w.windows {
				got := before[at]
				if win.decisions != nil { got = linksOf(decoded(t, win.merged...), at.window, win.decisions) }
				set := map[string]int{}
				for l, e := range want[at] { set[fmt.Sprintf("%v %v %v", at, l, e)]++ }
				for l, e := range got { set[fmt.Sprintf("%v %v %v", at, l, e)]-- }
				for k, n := range set { if n != 0 { diffs = append(diffs, fmt.Sprint(k, " want:", n, win.decisions != nil)) } }
			}
			runs++
			if len(diffs) > 0 {
				bad++
				sort.Strings(diffs)
				for i, it := range traffic {
					s := decoded(t, it.sums)
					for rows := range topology.Rows(s) { r := rows[0]; diffs = append(diffs, fmt.Sprintf("   %v %v %v %v %v %v %x", i < cutAt, it.at, s.Endpoints, r.Key, r.PortUse, r.Times, s.WitnessWords)) }
					if len(s.Callers) == 0 { diffs = append(diffs, fmt.Sprintf("   %v %v %x %v %x", i < cutAt, it.at, s.Holdings, s.Names, s.Namings)) }
				}
				if smallest == nil || len(diffs) < len(smallest) { smallest = diffs }
			}
		})
		fmt.Fprintln(os.Stdout, m, "differ", bad, "of", runs)
		for _, d := range smallest { fmt.Println(d) }
	}
}
