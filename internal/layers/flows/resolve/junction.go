package resolve

import (
	"cmp"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Junction is an intermediary, and the hops that it had within a period's horizon.
type Junction struct {
	Endpoint topology.Endpoint
	// Routes gives the declared backend of a listener.
	Routes map[uint16]topology.Endpoint
	// Legs holds the legs out and in, and when each had traffic.
	Legs [2]map[Leg]Activity
	// Traces is set where the junction's own records name the far end of some hop.
	Traces bool
	// places holds each backend's endpoint, with the zone and network if all hops to it have the same.
	places map[topology.Endpoint]topology.Endpoint
}

// NewJunction returns a junction with no hops.
func NewJunction(endpoint topology.Endpoint, routes map[uint16]topology.Endpoint) *Junction {
	return &Junction{Endpoint: endpoint.Bare(), Routes: routes, Legs: [2]map[Leg]Activity{{}, {}}, places: map[topology.Endpoint]topology.Endpoint{}}
}

// Add notes a hop, and the windows in which it had traffic.
func (j *Junction) Add(side topology.Side, hop *topology.Link, windows Activity) {
	leg := LegOf(side, hop)
	windows.Union(j.Legs[side][leg])
	j.Legs[side][leg] = windows
	j.Traces = j.Traces || hop.Evidence == topology.FarEnd
	if side == topology.Out && leg.Peer.Kind() != topology.Internet {
		if known, seen := j.places[leg.Peer]; seen && known != hop.Callee {
			j.places[leg.Peer] = leg.Peer
		} else {
			j.places[leg.Peer] = hop.Callee
		}
	}
}

// placed is the peer of a leg out, in its zone if it has only one. A row for each of several would multiply the edges.
func (j *Junction) placed(leg Leg) topology.Endpoint { return cmp.Or(j.places[leg.Peer], leg.Peer) }

// Leg is the hops between a junction and one node, on one port.
type Leg struct {
	Peer topology.Endpoint
	Port uint16
	// Traced is set on a leg in whose records named the far end, so that it needs no join.
	Traced   bool
	Crossing topology.Crossing
}

// listener is what decides where a call into a junction may go.
type listener struct {
	port     uint16
	crossing topology.Crossing
}

// listenerAt returns the listener of a junction at which a leg arrives.
func listenerAt(junction topology.Endpoint, leg Leg) listener {
	if topology.IsBetween(junction.Name()) {
		return listener{leg.Port, leg.Crossing}
	}
	return listener{port: leg.Port}
}

// LegOf returns the leg that a hop belongs to, as its junction sees it from this side.
func LegOf(side topology.Side, hop *topology.Link) Leg {
	_, peer := side.Ends(hop)
	return Leg{Peer: peer.Bare(), Port: hop.Port, Traced: side == topology.In && hop.Evidence == topology.FarEnd, Crossing: hop.Crossing()}
}

func sortedLegs(legs map[Leg]Activity) []Leg {
	return slices.SortedFunc(maps.Keys(legs), func(a, b Leg) int {
		return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Port, b.Port), cmp.Compare(topology.Bit(a.Traced), topology.Bit(b.Traced)),
			cmp.Compare(a.Crossing.From, b.Crossing.From), cmp.Compare(a.Crossing.To, b.Crossing.To))
	})
}

// Activity is a set of windows, counted from the start of a horizon.
type Activity [4]uint64

// Add puts a window into the set.
func (a *Activity) Add(offset topology.Window) { a[offset/64] |= 1 << (offset % 64) }

// Union adds the windows of another set.
func (a *Activity) Union(other Activity) {
	for i := range a {
		a[i] |= other[i]
	}
}

func (a Activity) has(offset topology.Window) bool {
	return offset < 256 && a[offset/64]&(1<<(offset%64)) != 0
}

// near adds the neighbours of each window.
func (a Activity) near() Activity {
	wider := a
	for i, word := range a {
		wider[i] |= word<<1 | word>>1
		if i > 0 {
			wider[i-1] |= word << 63
			wider[i] |= a[i-1] >> 63
		}
	}
	return wider
}

func (a Activity) meets(other Activity) bool {
	return a[0]&other[0]|a[1]&other[1]|a[2]&other[2]|a[3]&other[3] != 0
}

func (a Activity) within(other Activity) bool {
	return a[0]&^other[0]|a[1]&^other[1]|a[2]&^other[2]|a[3]&^other[3] == 0
}

// Accompanies reports whether each of its windows is at most so many away from one of another set.
func (a Activity) Accompanies(other Activity, windows int) bool {
	for range windows {
		other = other.near()
	}
	return a.within(other)
}

// Neighbours lists the intermediaries that the junction has hops with.
func (j *Junction) Neighbours() []topology.Endpoint {
	var neighbours []topology.Endpoint
	for _, legs := range j.Legs {
		for leg := range legs {
			if leg.Peer.Kind().Intermediary() {
				neighbours = append(neighbours, leg.Peer)
			}
		}
	}
	slices.Sort(neighbours)
	return slices.Compact(neighbours)
}

// entrance is the listeners of a junction that lead to the same legs out.
type entrance struct {
	junction *Junction
	// exits is sorted by peer.
	exits   []Leg
	routed  bool
	callers map[topology.Endpoint]struct{}
	active  Activity
	// wide is set where the join would be too wide to mean anything.
	wide bool
	// reached is set where some call arrives from outside the group.
	reached bool
}

// entrances returns the entrance of each listener. The result holds nothing for a listener that had no hops.
func (j *Junction) entrances() map[listener]*entrance {
	out := sortedLegs(j.Legs[topology.Out])
	unrouted := j.newEntrance(j.unclaimed(out))
	byBackend := map[topology.Endpoint]*entrance{}
	byListener := map[listener]*entrance{}
	keepsPort := j.Endpoint.Kind().Forwards() || topology.IsBetween(j.Endpoint.Name())
	onward := map[listener][]Leg{}
	for _, leg := range out {
		at := listenerAt(j.Endpoint, leg)
		onward[at] = append(onward[at], leg)
	}
	for leg, active := range j.Legs[topology.In] {
		at := listenerAt(j.Endpoint, leg)
		e := byListener[at]
		switch backend, routed := j.Routes[leg.Port]; {
		case e != nil:
		case routed:
			if e = byBackend[backend]; e == nil {
				e = j.newEntrance(slices.DeleteFunc(slices.Clone(out), func(exit Leg) bool { return exit.Peer.Node() != backend.Node() }))
				e.routed, byBackend[backend] = true, e
			}
			if len(e.exits) == 0 {
				e.exits = []Leg{{Peer: backend}}
			}
		case keepsPort:
			e = j.newEntrance(onward[at])
		default:
			e = unrouted
		}
		byListener[at] = e
		e.callers[leg.Peer] = struct{}{}
		e.active.Union(active)
	}
	return byListener
}

func (j *Junction) newEntrance(exits []Leg) *entrance {
	return &entrance{junction: j, callers: map[topology.Endpoint]struct{}{}, exits: exits}
}

// unclaimed returns the legs out that no declared route explains. If there are none, the other listeners are the junction's own.
func (j *Junction) unclaimed(out []Leg) []Leg {
	claimed := map[string]bool{}
	for _, backend := range j.Routes {
		claimed[backend.Node()] = true
	}
	return slices.DeleteFunc(slices.Clone(out), func(leg Leg) bool { return claimed[leg.Peer.Node()] })
}

// backends counts the nodes that the entrance leads to.
func (e *entrance) backends() int {
	return len(slices.CompactFunc(slices.Clone(e.exits), func(a, b Leg) bool { return a.Peer == b.Peer }))
}

// fed lists the exits that get a share of some window's calls.
func (e *entrance) fed() []Leg {
	var busy Activity
	for _, exit := range e.exits {
		busy.Union(e.junction.Legs[topology.Out][exit])
	}
	if !e.active.within(busy.near()) {
		return e.exits // calls with no hop out near them are shared among all
	}
	near := e.active.near()
	return slices.DeleteFunc(slices.Clone(e.exits), func(exit Leg) bool { return !near.meets(e.junction.Legs[topology.Out][exit]) })
}
