package topology

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"
)

// CountOnce returns how much of each flow's traffic counts, so that each byte counts once.
//
// The flows must be sums over the whole range, and hold all of a caller's links in the view. Of the observers that saw
// the same traffic, the one that saw the most counts.
func CountOnce(flows []Flow) []Counts {
	type member struct {
		group uint64
		flow  int32
	}
	members := make([]member, len(flows))
	for i := range flows {
		members[i] = member{sameTraffic(&flows[i].Link).hash(), int32(i)}
	}
	slices.SortFunc(members, func(a, b member) int {
		if a.group != b.group {
			return cmp.Compare(a.group, b.group)
		}
		return cmp.Or(cmp.Compare(flows[a.flow].Pair, flows[b.flow].Pair), cmp.Compare(flows[a.flow].Observer, flows[b.flow].Observer))
	})
	counted := make([]Counts, len(flows))
	group := []int32{}
	for run := range Runs(members, func(a, b member) bool { return a.group == b.group }) {
		group = group[:0]
		for _, m := range run {
			group = append(group, m.flow)
		}
		countGroup(flows, group, counted)
	}
	dropKeptAddresses(flows, counted)
	return counted
}

// trafficKey is equal for links that share the caller's own hop.
type trafficKey struct {
	caller, next Endpoint
	port         uint16
}

// sameTraffic puts all that a caller sent into one intermediary together. The two ends may have been split differently
// over its backends, and the parts must still add up to the hop.
func sameTraffic(link *Link) trafficKey {
	switch {
	case link.Role != Joined:
		return trafficKey{caller: link.Caller.zoned(), next: link.Callee.zoned()[1:], port: link.Port}
	case link.Via == "":
		return trafficKey{caller: link.Caller.zoned(), next: Endpoint(link.Callee.Name())}
	default:
		return trafficKey{caller: link.Caller.zoned(), next: Endpoint(link.Via.first())}
	}
}

// SharesTrafficWith returns a test for the links that CountOnce needs in order to count those to one callee.
func SharesTrafficWith(callee string, links []Link) func(*Link) bool {
	wanted := map[trafficKey]bool{}
	for i := range links {
		if links[i].Callee.Node() == callee || links[i].Callee.Name() == callee {
			wanted[sameTraffic(&links[i])] = true
		}
	}
	return func(link *Link) bool { return wanted[sameTraffic(link)] }
}

// WaysInto lists the intermediaries whose traffic from a caller is divided between these callees and others.
func WaysInto(callees []string, flows []Flow) (names []string) {
	for i := range flows {
		link := &flows[i].Link
		if link.Role == Joined && link.Via != "" && slices.Contains(callees, link.Callee.Name()) {
			names = append(names, link.Via.first())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// hash stands for the key, as a link's does in a LinkIndex. Sorting by names would take most of a query's time.
func (k trafficKey) hash() uint64 {
	return Mix(xxh3.HashString(string(k.caller))+uint64(k.port), xxh3.HashString(string(k.next)))
}

func countGroup(flows []Flow, group []int32, counted []Counts) {
	kept := [2][]int32{dropRivals(flows, group, AtCaller), dropRivals(flows, group, AtCallee)}
	var sums [vantages]Ends
	for e := range kept {
		for _, i := range kept[e] {
			sums[flows[i].Vantage][e].Add(flows[i].Ends[e])
		}
	}
	sums[AtRouter][AtCaller].Add(sums[AtRouter][AtCallee])
	vantage := AtEnds
	end := AtCaller
	for v := range vantages {
		for e := range sums[v] {
			if sums[v][e].Exceeds(sums[vantage][end]) {
				vantage = v
				end = e
			}
		}
	}
	for e := range kept {
		for _, i := range kept[e] {
			if flows[i].Vantage == vantage && (e == end || vantage == AtRouter) {
				counted[i].Add(flows[i].Ends[e])
			}
		}
	}
}

// dropRivals keeps, of each pair, only the observer with most at one end. The group is sorted by pair and observer.
func dropRivals(flows []Flow, group []int32, end int) []int32 {
	if flows[group[len(group)-1]].Pair == 0 {
		return group
	}
	var kept []int32
	for pair := range Runs(group, func(a, b int32) bool { return flows[a].Pair == flows[b].Pair }) {
		var largest []int32
		var most Counts
		for observer := range Runs(pair, func(a, b int32) bool { return flows[a].Observer == flows[b].Observer }) {
			var sum Counts
			for _, i := range observer {
				sum.Add(flows[i].Ends[end])
			}
			if largest == nil || sum.Exceeds(most) {
				largest = observer
				most = sum
			}
		}
		kept = append(kept, largest...)
	}
	return kept
}
