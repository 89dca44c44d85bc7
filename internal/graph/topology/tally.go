package topology

// tally is what each vantage and end saw of the flows with one trafficKey.
type tally struct {
	// group holds the places of the flows, and kept those of them that may count at each end.
	group []int32
	kept  [2][]int32
	sums  [vantages]Ends
}

func newTally(flows []Flow, group []int32) tally {
	t := tally{group: group, kept: [2][]int32{dropRivals(flows, group, AtCaller), dropRivals(flows, group, AtCallee)}}
	for end := range t.kept {
		for _, i := range t.kept[end] {
			t.sums[flows[i].Vantage][end].Add(flows[i].Ends[end])
		}
	}
	t.sums[AtRouter].GatherAtCaller()
	return t
}

func (t *tally) key(flows []Flow) trafficKey { return sameTraffic(&flows[t.group[0]].Link) }

// fullest returns the vantage and the end that saw the most.
func (t *tally) fullest() (vantage Vantage, end int) {
	for v := range vantages {
		for e := range t.sums[v] {
			if t.sums[v][e].Exceeds(t.sums[vantage][end]) {
				vantage = v
				end = e
			}
		}
	}
	return vantage, end
}

func (t *tally) most() Counts {
	vantage, end := t.fullest()
	return t.sums[vantage][end]
}

// count gives the flows what the fullest vantage and end saw of them.
func (t *tally) count(flows []Flow, counted []Counts) {
	vantage, end := t.fullest()
	for e := range t.kept {
		for _, i := range t.kept[e] {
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
