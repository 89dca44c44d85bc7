package decide_test

import (
	"fmt"
	"net/netip"
	"sort"
	"testing"

	"pgregory.net/rapid"

	old "github.com/svcmap/svcmap/internal/graph/oldtopology"
	"github.com/svcmap/svcmap/internal/graph/topology"
	inv "github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

func TestRealOracle(t *testing.T) {
	for mode := range 8 {
		several, reuse, partly := mode&1 != 0, mode&2 != 0, mode&4 != 0
		runs, bad, worse, better := 0, 0, 0, 0
		var smallest []string
		rapid.Check(t, func(t *rapid.T) {
			type host struct { logs, tells, names bool; id int }
			hosts := make([]host, 6)
			for i := range hosts {
				hosts[i] = host{rapid.IntRange(0, 3).Draw(t, "l") < 3, rapid.IntRange(0, 5).Draw(t, "t") == 5, !partly || rapid.Bool().Draw(t, "n"), i}
				if several && i%2 == 1 && rapid.Bool().Draw(t, "same") { hosts[i] = hosts[i-1] }
			}
			router := several && rapid.IntRange(0, 3).Draw(t, "r") == 3
			var records []flow.Record
			var truth uint64
			for i := range rapid.IntRange(1, 14).Draw(t, "n") {
				a, b := rapid.IntRange(0, 3).Draw(t, "a"), rapid.IntRange(4, 5).Draw(t, "b")
				at := rapid.SampledFrom([]int64{10, 400, 1000, 1300, 21700, 22000, 44000}).Draw(t, "at")
				gen := func(h int) int { if reuse && h%2 == 0 && at > 700 { return 1 }; return 0 }
				r := flow.Record{Src: netip.AddrFrom4([4]byte{10, 0, 0, byte(a + 1)}), Dst: netip.AddrFrom4([4]byte{10, 0, 0, byte(b + 1)}), SrcPort: uint16(40000 + i), DstPort: 443, Protocol: flow.TCP, Bytes: 100 << i, Packets: 1, Start: 720*300 + at}
				labels := &flow.Labels{SrcName: fmt.Sprint("s", hosts[a].id, gen(a)), DstName: fmt.Sprint("s", hosts[b].id, gen(b))}
				if hosts[a].logs || hosts[b].logs || router { truth += r.Bytes }
				for e, h := range []int{a, b} {
					if !hosts[h].logs { continue }
					x := r
					x.Observer = flow.ObserverID([]byte(fmt.Sprint("o", hosts[h].id, gen(h))))
					x.Primary = !several
					if hosts[h].tells { x.SeenAt = flow.Src + flow.End(e) }
					if hosts[h].names { x.Labels = labels }
					records = append(records, x)
				}
				if router { x := r; x.Observer = 99; x.Labels = labels; records = append(records, x) }
			}
			var traffic []item
			s := summing.New(&inv.Inventory{})
			s.Follow(summing.Rules{})
			for _, r := range records {
				s.Accept([]flow.Record{r})
				if rapid.Bool().Draw(t, "new") || true {
					s.Drain(1, func(p summing.Part) { b, _ := p.Sums.MarshalVT(); traffic = append(traffic, item{place{window: p.Window}, b}) })
					s = summing.New(&inv.Inventory{}); s.Follow(summing.Rules{})
				}
			}
			clues := map[old.Period]*old.Clues{}
			for p := range old.Period(20) { clues[p] = old.NewClues() }
			totals := totalsOf(traffic)
			for at, parts := range totals { clues[old.Window(at.window).Period()].Learn(old.Window(at.window), decoded(t, parts...)) }
			got := plainly(t, traffic, nil)
			var diffs []string
			var of []old.Flow
			var nf []topology.Flow
			for at, parts := range totals {
				p := old.Window(at.window).Period()
				v := old.Decide([]*old.Clues{clues[p-1], clues[p], clues[p+1]})
				sums := decoded(t, parts...)
				old.Rename(sums, old.Window(at.window), v)
				want := map[old.Link]old.Ends{}
				for _, f := range old.Settle(nil, sums, v) { of = append(of, f); f.Ends.Add(want[f.Link]); want[f.Link] = f.Ends }
				set := map[string]int{}
				for l, e := range want { set[fmt.Sprintf("%v %v %v", at, l, e)]++ }
				for l, e := range got[at] { nf = append(nf, topology.Flow{Link: l, Ends: e}); set[fmt.Sprintf("%v %v %v", at, l, e)]-- }
				for k, n := range set { if n != 0 { diffs = append(diffs, fmt.Sprint(k, " old:", n)) } }
			}
			runs++
			if len(diffs) > 0 {
				bad++
				var o, n uint64
				for _, c := range old.CountOnce(of) { o += c.Bytes }
				for _, c := range topology.CountOnce(nf) { n += c.Bytes }
				if o == truth && n != truth { worse++ }
				if o != truth && n == truth { better++ }
				if o == n || n == truth { return }
				sort.Strings(diffs)
				diffs = append(diffs, fmt.Sprint("truth ", truth, " old ", o, " new ", n))
				for _, r := range records { diffs = append(diffs, fmt.Sprint("   ", r.Start/300, r.Src, r.Dst, r.Observer%1000, r.SeenAt, r.Bytes, r.Labels != nil)) }
				if smallest == nil || len(diffs) < len(smallest) { smallest = diffs }
			}
		})
		fmt.Println("several", several, "reuse", reuse, "partly", partly, "differ", bad, "of", runs, "worse", worse, "better", better)
		for _, d := range smallest { fmt.Println(d) }
	}
}
