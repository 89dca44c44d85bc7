package topology

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// CountOnce returns how much of each flow's traffic counts, so that each byte counts once.
//
// The flows must be sums over the whole range, and hold all of a caller's links in the view. Of the observers that saw
// the same traffic, the one that saw the most counts.
func CountOnce(flows []Flow) []Counts {
	counted := make([]Counts, len(flows))
	for tallies := range talliesByNodes(flows) {
		countZones(flows, tallies, counted)
	}
	dropKeptAddresses(flows, counted)
	return counted
}

// talliesByNodes yields together the tallies that differ only in their zones, by zonesRank. The slice is reused.
func talliesByNodes(flows []Flow) iter.Seq[[]tally] {
	type member struct {
		nodes, zones uint64
		flow         int32
	}
	members := make([]member, len(flows))
	for i := range flows {
		key := sameTraffic(&flows[i].Link)
		members[i] = member{key.zoneless().hash(), key.zonesRank(), int32(i)}
	}
	slices.SortFunc(members, func(a, b member) int {
		if a.nodes != b.nodes {
			return cmp.Compare(a.nodes, b.nodes)
		}
		first := &flows[a.flow]
		second := &flows[b.flow]
		return cmp.Or(
			cmp.Compare(a.zones, b.zones), cmp.Compare(first.Pair, second.Pair), cmp.Compare(first.Observer, second.Observer),
		)
	})
	return func(yield func([]tally) bool) {
		var tallies []tally
		order := make([]int32, 0, len(flows))
		for ofNodes := range Runs(members, func(a, b member) bool { return a.nodes == b.nodes }) {
			tallies = tallies[:0]
			for ofZones := range Runs(ofNodes, func(a, b member) bool { return a.zones == b.zones }) {
				first := len(order)
				for _, m := range ofZones {
					order = append(order, m.flow)
				}
				tallies = append(tallies, newTally(flows, order[first:]))
			}
			if !yield(tallies) {
				return
			}
		}
	}
}

// trafficKey is equal for links that share the caller's own hop. It leaves out kinds, which an inventory may change.
type trafficKey struct {
	caller, next Endpoint
	port         uint16
}

// sameTraffic puts all that a caller sent into one intermediary together. The two ends may have been split differently
// over its backends, and the parts must still add up to the hop.
func sameTraffic(link *Link) trafficKey {
	switch {
	case link.Role != Joined:
		return trafficKey{caller: link.Caller.zoned()[1:], next: link.Callee.zoned()[1:], port: link.Port}
	case link.Via == "":
		return trafficKey{caller: link.Caller.zoned()[1:], next: Endpoint(link.Callee.Name())}
	default:
		return trafficKey{caller: link.Caller.zoned()[1:], next: Endpoint(link.Via.first())}
	}
}

// SharesTrafficWith returns a test for the links that CountOnce needs in order to count those to one callee.
func SharesTrafficWith(callee string, links []Link) func(*Link) bool {
	wanted := map[trafficKey]bool{}
	for i := range links {
		if links[i].Callee.Node() == callee || links[i].Callee.Name() == callee {
			wanted[sameTraffic(&links[i]).zoneless()] = true
		}
	}
	return func(link *Link) bool { return wanted[sameTraffic(link).zoneless()] }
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

func (k trafficKey) zoneless() trafficKey {
	return trafficKey{caller: k.caller.placeless(), next: k.next.placeless(), port: k.port}
}

// zones returns those of the caller and the next node, either of which may be empty.
func (k trafficKey) zones() (caller, next string) {
	caller, _ = k.caller.Place()
	next, _ = k.next.Place()
	return caller, next
}

// zonesRank is a hash of the zones, by which keys that lack more of them come later.
func (k trafficKey) zonesRank() uint64 {
	caller, next := k.zones()
	if caller == "" && next == "" {
		return math.MaxUint64
	}
	return Bit(caller == "" || next == "")<<62 | Mix(xxh3.HashString(caller), xxh3.HashString(next))>>2
}
