package topology

// Hops holds, window by window, the links that a plan needs: both sides of each junction, and the links out of each
// caller whose own records may name the far end.
type Hops struct {
	flows map[hopsAt][]Flow
	sums  map[hopsAt]map[Leg]Counts
}

type hopsAt struct {
	node   string
	side   Side
	window Window
}

// NewHops returns an empty set.
func NewHops() *Hops { return &Hops{flows: map[hopsAt][]Flow{}, sums: map[hopsAt]map[Leg]Counts{}} }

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
	volumes := map[Leg]Counts{}
	flows := h.flows[at]
	for i, counts := range CountOnce(flows) {
		if flows[i].Role == Hop {
			leg := LegOf(Out, &flows[i].Link)
			sum := volumes[leg]
			sum.Add(counts)
			volumes[leg] = sum
		}
	}
	h.sums[at] = volumes
	return volumes
}
