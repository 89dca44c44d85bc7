package topology

import (
	"cmp"
	"slices"
)

// countZones counts the tallies of two nodes and a port. An inventory may give an address its zone between the reading
// of a connection's two ends. So traffic with no zone first makes up for what its observer lacks in the zones.
func countZones(flows []Flow, tallies []tally, counted []Counts) {
	for i := range tallies {
		t := &tallies[i]
		if i == 0 || t.key(flows).hasBothZones() {
			t.count(flows, counted)
			continue
		}
		logged := t.sums
		for earlier := range tallies[:i] {
			if other := &tallies[earlier]; t.key(flows).fitsZonesOf(other.key(flows)) {
				t.makeUpFor(other)
			}
		}
		t.count(flows, counted)
		vantage, end := t.fullest()
		uncount(flows, t.group, logged[vantage][end].Less(t.most()), counted)
	}
}

func (k trafficKey) hasBothZones() bool {
	caller, next := k.zones()
	return caller != "" && next != ""
}

func (k trafficKey) fitsZonesOf(other trafficKey) bool {
	return MayShareZone(k.caller, other.caller) && MayShareZone(k.next, other.next)
}

// MayShareZone reports whether two endpoints have the same zone, or one has none.
func MayShareZone(a, b Endpoint) bool {
	first, _ := a.Place()
	second, _ := b.Place()
	return first == second || first == "" || second == ""
}

// makeUpFor moves to another tally what each vantage and end lacks there, so that the other's count stays as it is.
func (t *tally) makeUpFor(other *tally) {
	most := other.most()
	for v := range vantages {
		for end, own := range t.sums[v] {
			left := own.Less(most.Less(other.sums[v][end]))
			other.sums[v][end].Add(own.Less(left))
			t.sums[v][end] = left
		}
	}
}

// uncount takes an excess from the counts of a group, in an order that does not depend on that of the flows.
func uncount(flows []Flow, group []int32, excess Counts, counted []Counts) {
	if excess == (Counts{}) {
		return
	}
	group = slices.Clone(group)
	slices.SortFunc(group, func(a, b int32) int { return cmp.Compare(flows[a].hash(), flows[b].hash()) })
	for _, i := range group {
		before := counted[i]
		counted[i] = before.Less(excess)
		excess = excess.Less(before)
	}
}
