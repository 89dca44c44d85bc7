package resolve

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Hops holds, window by window, the links that a plan needs: both sides of each junction, and the links out of each
// caller whose own records may name the far end.
type Hops struct {
	flows map[hopsAt][]topology.Flow
	// sums and steps cache what volumes and inStep return.
	sums, steps map[hopsAt]map[Leg]topology.Counts
	// received caches the legs out that their callees logged.
	received map[hopsAt]map[Leg]bool
	// timings caches what profiles returns.
	timings map[hopsAt]map[Leg]*profile
}

type hopsAt struct {
	node   string
	side   topology.Side
	window topology.Window
}

// NewHops returns an empty set.
func NewHops() *Hops {
	return &Hops{
		flows: map[hopsAt][]topology.Flow{}, sums: map[hopsAt]map[Leg]topology.Counts{}, steps: map[hopsAt]map[Leg]topology.Counts{},
		received: map[hopsAt]map[Leg]bool{}, timings: map[hopsAt]map[Leg]*profile{},
	}
}

// Set gives a node's links on one side in one window.
func (h *Hops) Set(node string, side topology.Side, w topology.Window, flows []topology.Flow) {
	h.flows[hopsAt{node, side, w}] = flows
}

func (h *Hops) of(node topology.Endpoint, side topology.Side, w topology.Window) []topology.Flow {
	return h.flows[hopsAt{node.Node(), side, w}]
}

// volumes is the traffic on each leg out of a junction.
func (h *Hops) volumes(j *Junction, w topology.Window) map[Leg]topology.Counts {
	at := hopsAt{j.Endpoint.Node(), topology.Out, w}
	if volumes, known := h.sums[at]; known {
		return volumes
	}
	h.sums[at] = byLeg(topology.Out, h.flows[at], topology.CountOnce(h.flows[at]))
	return h.sums[at]
}

// calleeLogged reports whether the callee of a leg out logged it as coming from the junction.
func (h *Hops) calleeLogged(j *Junction, leg Leg, w topology.Window) bool {
	at := hopsAt{j.Endpoint.Node(), topology.Out, w}
	if h.received[at] == nil {
		h.received[at] = map[Leg]bool{}
		for _, hop := range h.flows[at] {
			if hop.Role == topology.Hop && hop.Ends[topology.AtCallee] != (topology.Counts{}) {
				h.received[at][LegOf(topology.Out, &hop.Link)] = true
			}
		}
	}
	return h.received[at][leg]
}

// inStep is the traffic on each leg by the junction's own clock, if it logged most of it. The larger of two ends in each
// window would count twice the calls that they stamp in different windows.
func (h *Hops) inStep(j *Junction, side topology.Side, w topology.Window) map[Leg]topology.Counts {
	at := hopsAt{j.Endpoint.Node(), side, w}
	if volumes, known := h.steps[at]; known {
		return volumes
	}
	flows := h.flows[at]
	end := [2]int{topology.Out: topology.AtCaller, topology.In: topology.AtCallee}[side]
	counted := topology.CountOnce(flows)
	own := slices.Clone(counted)
	var all, logged topology.Counts
	for i := range flows {
		if flows[i].Vantage == topology.AtEnds && flows[i].Pair == 0 {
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

func byLeg(side topology.Side, flows []topology.Flow, counted []topology.Counts) map[Leg]topology.Counts {
	volumes := map[Leg]topology.Counts{}
	for i, counts := range counted {
		if flows[i].Role == topology.Hop {
			leg := LegOf(side, &flows[i].Link)
			sum := volumes[leg]
			sum.Add(counts)
			volumes[leg] = sum
		}
	}
	return volumes
}
