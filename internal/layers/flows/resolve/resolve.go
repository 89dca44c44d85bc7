package resolve

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/rhythm"
)

// resolution is the work on one window.
type resolution struct {
	*Plan
	window topology.Window
	hops   *Hops
	// read holds the windows whose hops have been looked at.
	read  topology.Range
	known map[exit][]way
	// stuck holds the entrances at which some call ended.
	stuck map[*entrance]bool
	// pairs is what the plan's fit says of the window, once that is needed.
	pairs []map[int]rhythm.Pair
}

// Informants lists the callers whose own links Resolve needs, because those may name the far end of their hops.
func (p *Plan) Informants() []string {
	var callers []string
	for _, j := range p.junctions {
		for leg := range j.Legs[topology.In] {
			if (j.Endpoint.Kind().Forwards() || j.Traces) && !leg.Traced && p.junctions[leg.Peer.Node()] == nil {
				callers = append(callers, leg.Peer.Node())
			}
		}
	}
	slices.Sort(callers)
	return slices.Compact(callers)
}

// Resolve turns the hops of one window into edges, listed under the junction that each hop enters or leaves.
// It also returns the windows on whose hops those rest: mostly that one alone, and at most its neighbours too. The edges
// hold only if the hops cover those windows.
func (p *Plan) Resolve(w topology.Window, hops *Hops) (edges map[string][]topology.Flow, read topology.Range) {
	r := &resolution{Plan: p, window: w, hops: hops, known: map[exit][]way{}, stuck: map[*entrance]bool{}}
	r.reads(w)
	edges = make(map[string][]topology.Flow, len(p.junctions))
	for name, j := range p.junctions {
		edges[name] = r.joinCallers(j)
	}
	for name, j := range p.junctions {
		edges[name] = r.joinOwnCalls(edges[name], j)
	}
	for name, j := range p.junctions {
		edges[name] = r.keepUnexplained(edges[name], j)
	}
	return edges, r.read
}

// reads must be told of each window before its hops are used.
func (r *resolution) reads(w topology.Window) {
	r.read = r.read.Union(topology.Range{From: w, To: w + 1})
}

// anyNear reports whether the window or a neighbour passes a test. The window comes first, since it mostly does.
func (r *resolution) anyNear(test func(topology.Window) bool) bool {
	if test(r.window) {
		return true
	}
	for w := range r.window.Near().Windows() {
		r.reads(w)
		if w != r.window && test(w) {
			return true
		}
	}
	return false
}

// joinCallers resolves the hops that services sent into the junction.
func (r *resolution) joinCallers(j *Junction) []topology.Flow {
	flows, named := r.farEnds(j)
	in := r.hops.of(j.Endpoint, topology.In, r.window)
	for i := range in {
		hop := &in[i]
		leg := LegOf(topology.In, &hop.Link)
		if hop.Role == topology.Hop && !leg.Traced && !named[leg] && !leg.Peer.Kind().Intermediary() {
			flows = r.join(flows, hop, r.entranceAt(j.Endpoint, leg))
		}
	}
	return flows
}

// joinOwnCalls resolves the hops to further intermediaries that no caller of the junction explains.
func (r *resolution) joinOwnCalls(flows []topology.Flow, j *Junction) []topology.Flow {
	out := r.hops.of(j.Endpoint, topology.Out, r.window)
	for i := range out {
		if leg := LegOf(topology.Out, &out[i].Link); out[i].Role == topology.Hop && r.starts[exit{j, leg}] {
			flows = r.join(flows, &out[i], r.entranceOf(leg))
		}
	}
	return flows
}

func (r *resolution) join(flows []topology.Flow, hop *topology.Flow, e *entrance) []topology.Flow {
	if e == nil { // only while a round is repeated, and the next one mends it
		return flows
	}
	ways := r.settle(e, hop.Caller.Bare(), r.ways(e, Leg{Port: hop.Port, Crossing: hop.Crossing()}))
	// A service behind a shared balancer is no likely callee of its own calls.
	toSelf := func(w way) bool { return w.evidence == topology.Volume && w.end.Peer == hop.Caller.Bare() }
	if slices.ContainsFunc(ways, toSelf) {
		if others := slices.DeleteFunc(slices.Clone(ways), toSelf); len(others) > 0 {
			ways = others
		}
	}
	ways = r.followFit(exit{e.junction, LegOf(topology.In, &hop.Link)}, ways)
	flows = split(flows, hop, ways)
	r.spread(flows[len(flows)-len(ways):], hop, ways)
	return flows
}

// keepUnexplained keeps as edges the hops out that belong to no caller's edge.
func (r *resolution) keepUnexplained(flows []topology.Flow, j *Junction) []topology.Flow {
	evidence := topology.HalfMissing
	for _, e := range r.entrances[j.Endpoint.Node()] {
		if e.wide {
			evidence = topology.TooWide
		}
	}
	for _, hop := range r.hops.of(j.Endpoint, topology.Out, r.window) {
		at := exit{j, LegOf(topology.Out, &hop.Link)}
		if hop.Role != topology.Hop || hop.Evidence == topology.FarEnd || r.explained[at] || r.starts[at] || r.passedOn(j, hop.Port) {
			continue
		}
		hop.Role = topology.Joined
		hop.Evidence = evidence
		if topology.IsBetween(j.Endpoint.Name()) { // so the machine itself called
			hop.Caller = machine(at.leg.Crossing.From)
		}
		flows = append(flows, hop)
	}
	return flows
}

// passedOn reports whether a gateway's callers on this port all named their far ends, however wide the join would be.
func (r *resolution) passedOn(j *Junction, port uint16) bool {
	e := r.entranceAt(j.Endpoint, Leg{Port: port})
	return j.Endpoint.Kind().Forwards() && e != nil && e.wide && !r.stuck[e]
}

// farEnds finds the legs in whose far ends the callers' own links name. Such legs only add the junction's name to
// those links.
func (r *resolution) farEnds(j *Junction) (labels []topology.Flow, named map[Leg]bool) {
	if !j.Endpoint.Kind().Forwards() && !j.Traces {
		return nil, nil
	}
	named = map[Leg]bool{}
	via := topology.Path(j.Endpoint.Node())
	for leg, active := range j.Legs[topology.In] {
		if leg.Traced || !active.near().has(r.window-r.horizon.From) {
			continue
		}
		carried := func(own topology.Flow) bool { return j.carried(leg, &own.Link) }
		named[leg] = r.anyNear(func(w topology.Window) bool {
			return slices.ContainsFunc(r.hops.of(leg.Peer, topology.Out, w), carried)
		})
		for _, own := range r.hops.of(leg.Peer, topology.Out, r.window) {
			if own.Role == topology.Direct && carried(own) {
				labels = append(labels, topology.Flow{Spread: own.Spread.Uncounted(), Link: topology.Link{
					Caller: own.Caller, Callee: own.Callee, Port: own.Port, Basis: own.Basis,
					Role: topology.Passing, Evidence: topology.FarEnd, Via: via,
				}})
			}
		}
	}
	return labels, named
}

// carried reports whether a caller's own link is the traffic of its leg into the junction.
func (j *Junction) carried(leg Leg, own *topology.Link) bool {
	if own.Role == topology.Passing {
		// Labels that Resolve made itself are no evidence.
		return own.Vantage == topology.AtGateway && own.Via == topology.Path(j.Endpoint.Node()) && (own.Port == leg.Port || !j.Endpoint.Kind().Forwards())
	}
	_, onward := j.Legs[topology.Out][LegOf(topology.Out, own)]
	return j.Endpoint.Kind().Forwards() && topology.Physical.Shows(own.Role) && own.Port == leg.Port && onward
}

func machine(id string) topology.Endpoint { return topology.NewEndpoint(topology.Service, id, "", "") }
