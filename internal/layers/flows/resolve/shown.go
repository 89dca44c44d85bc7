package resolve

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/zeebo/xxh3"
)

// Shown is what the layers that see requests show within a horizon. Each value is a set of layers.
type Shown struct {
	// Pairs holds callers and callees.
	Pairs map[[2]string]uint8
	// Instrumented holds the backends of which a layer would show the callers.
	Instrumented map[string]uint8
}

// candidate is a caller of an entrance, and one node at which its calls may end.
type candidate struct {
	entrance    *entrance
	caller, end topology.Endpoint
}

// undecided visits each caller of each entrance whose calls only their volume would tell apart.
func (p *Plan) undecided(visit func(e *entrance, caller topology.Endpoint, ends map[topology.Endpoint]struct{})) {
	for _, entrances := range p.entrances {
		visited := map[*entrance]bool{}
		for _, e := range entrances {
			if t := p.tree(e); !t.certain && !visited[e] {
				visited[e] = true
				for caller := range e.callers {
					visit(e, caller, t.ends)
				}
			}
		}
	}
}

// Undecided lists the callers and the backends that Consult needs to know of.
func (p *Plan) Undecided() (callers, backends []string) {
	var last *entrance
	p.undecided(func(e *entrance, caller topology.Endpoint, ends map[topology.Endpoint]struct{}) {
		callers = append(callers, caller.Node())
		if e != last {
			last = e
			for end := range ends {
				backends = append(backends, end.Node())
			}
		}
	})
	slices.Sort(callers)
	slices.Sort(backends)
	return slices.Compact(callers), slices.Compact(backends)
}

// Consult settles the candidates that other layers bear on. A pair that they show is certain. Another pair is ruled out
// only by a layer that shows the caller with some backend, and has this backend instrumented.
func (p *Plan) Consult(shown Shown) {
	p.settled = map[candidate]bool{}
	claimed := map[topology.Endpoint]bool{}
	p.undecided(func(e *entrance, caller topology.Endpoint, ends map[topology.Endpoint]struct{}) {
		var layers uint8
		for end := range ends {
			layers |= shown.Pairs[[2]string{caller.Node(), end.Node()}]
		}
		for end := range ends {
			switch {
			case shown.Pairs[[2]string{caller.Node(), end.Node()}] != 0:
				p.settled[candidate{e, caller, end}] = true
				claimed[end] = true
			case shown.Instrumented[end.Node()]&layers != 0:
				p.settled[candidate{e, caller, end}] = false
			case caller != end && p.junctions[caller.Node()] == nil:
				claimed[end] = true
			}
		}
	})
	// Someone called each backend, so where every caller is ruled out, sampling has missed one.
	for c := range p.settled {
		if !claimed[c.end] {
			delete(p.settled, c)
		}
	}
}

// settle applies what Consult found to one caller's ways, if any of them is shown.
func (p *Plan) settle(e *entrance, caller topology.Endpoint, ways []way) []way {
	if len(p.settled) == 0 || !slices.ContainsFunc(ways, func(w way) bool { return p.settled[candidate{e, caller, w.end.Peer}] }) {
		return ways
	}
	kept := make([]way, 0, len(ways))
	for _, w := range ways {
		if shown, settled := p.settled[candidate{e, caller, w.end.Peer}]; settled && w.evidence == topology.Volume {
			w.evidence = topology.OtherLayer
			if !shown {
				continue
			}
		}
		kept = append(kept, w)
	}
	return kept
}

// settledSum is a hash of what Consult found.
func (p *Plan) settledSum() (sum uint64) {
	for c, shown := range p.settled {
		pair := topology.Mix(xxh3.HashString(string(c.caller)), xxh3.HashString(string(c.end))+topology.Bit(shown))
		sum += topology.Mix(pair, xxh3.HashString(string(c.entrance.junction.Endpoint)))
	}
	return sum
}
