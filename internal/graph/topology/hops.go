package topology

import "slices"

// Hops holds, window by window, the links that a plan needs: both sides of each junction, and the links out of each
// caller whose own records may name the far end.
type Hops struct {
	flows map[hopsAt][]Flow
	// sums and steps cache what volumes and inStep return.
	sums, steps map[hopsAt]map[Leg]Counts
	// received caches the legs out that their callees logged.
	received map[hopsAt]map[Leg]bool
}

type hopsAt struct {
	node   string
	side   Side
	window Window
}

// NewHops returns an empty set.
func NewHops() *Hops {
	return &Hops{
		flows: map[hopsAt][]Flow{}, sums: map[hopsAt]map[Leg]Counts{}, steps: map[hopsAt]map[Leg]Counts{},
		received: map[hopsAt]map[Leg]bool{},
	}
}

// Set gives a node's links on one side in one window.
func (h *Hops) Set(node string, side Side, w Window, flows []Flow) {
	h.flows[hopsAt{node, side, w}] = flows
}

func (h *Hops) of(node Endpoint, side Side, w Window) []Flow {
	return h.flows[hopsAt{node.Node(), side, w}]
}

// volumes is the traffic on each leg out of a junction.
func (h *Hops) volumes(j *Junction, w Window) map[Leg]Counts {
	at := hopsAt{j.Endpoint.Node(), Out, w}
	if volumes, known := h.sums[at]; known {
		return volumes
	}
	h.sums[at] = byLeg(Out, h.flows[at], CountOnce(h.flows[at]))
	return h.sums[at]
}

// calleeLogged reports whether the callee of a leg out logged it as coming from the junction, in or next to a window.
func (h *Hops) calleeLogged(j *Junction, leg Leg, near Window) bool {
	for w := range near.Near().Windows() {
		at := hopsAt{j.Endpoint.Node(), Out, w}
		if h.received[at] == nil {
			h.received[at] = map[Leg]bool{}
			for _, hop := range h.flows[at] {
				if hop.Role == Hop && hop.Ends[AtCallee] != (Counts{}) {
					h.received[at][LegOf(Out, &hop.Link)] = true
				}
			}
		}
		if h.received[at][leg] {
			return true
		}
	}
	return false
}

// inStep is the traffic on each leg by the junction's own clock, if it logged most of it. The larger of two ends in each
// window would count twice the calls that they stamp in different windows.
func (h *Hops) inStep(j *Junction, side Side, w Window) map[Leg]Counts {
	at := hopsAt{j.Endpoint.Node(), side, w}
	if volumes, known := h.steps[at]; known {
		return volumes
	}
	flows := h.flows[at]
	end := [2]int{Out: AtCaller, In: AtCallee}[side]
	counted := CountOnce(flows)
	own := slices.Clone(counted)
	var all, logged Counts
	for i := range flows {
		if flows[i].Vantage == AtEnds && flows[i].Pair == 0 {
			own[i] = flows[i].Ends[end]
			all.Add(counted[i])
			logged.Add(own[i])
		}
	}
	logged.Add(logged)
	if logged.Exceeds(all) {
		counted = own
	}
	h.steps[at] = byLeg(side, flows, counted)
	return h.steps[at]
}

func byLeg(side Side, flows []Flow, counted []Counts) map[Leg]Counts {
	volumes := map[Leg]Counts{}
	for i, counts := range counted {
		if flows[i].Role == Hop {
			leg := LegOf(side, &flows[i].Link)
			sum := volumes[leg]
			sum.Add(counts)
			volumes[leg] = sum
		}
	}
	return volumes
}
