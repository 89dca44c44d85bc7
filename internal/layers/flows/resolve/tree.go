package resolve

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// tree is the ways that a call may take from one entrance.
type tree struct {
	root *fork
	// ends holds the nodes at which they end.
	ends      map[topology.Endpoint]struct{}
	entrances map[*entrance]struct{}
	forks     int
	overgrown bool
	// certain is set where there is only one caller, or only one end, however many ways there are.
	certain bool
}

// fork is one visit to an entrance. A fork with no branches is where the call stays, as an edge to the intermediary.
type fork struct {
	*entrance
	branches []branch
	// detours names the intermediaries that only lead back to this one or an earlier one.
	detours []string
}

// branch is a leg out. It has no next fork where it ends at its peer.
type branch struct {
	leg  Leg
	next *fork
}

func (p *Plan) tree(e *entrance) *tree {
	if t := p.trees[e]; t != nil {
		return t
	}
	t := &tree{ends: map[topology.Endpoint]struct{}{}, entrances: map[*entrance]struct{}{}}
	t.root = p.grow(t, e, nil)
	t.certain = len(t.ends) == 1 || t.outsideCallers() == 1
	p.trees[e] = t
	return t
}

func (p *Plan) grow(t *tree, e *entrance, trail []*entrance) *fork {
	f := &fork{entrance: e}
	t.entrances[e] = struct{}{}
	t.forks++
	if t.forks > maxForks {
		t.overgrown = true
		return f
	}
	if e.stuck() {
		t.ends[e.junction.Endpoint] = struct{}{}
		return f
	}
	trail = append(trail, e)
	for _, leg := range e.exits {
		next := p.entranceOf(leg)
		if next == nil {
			t.ends[leg.Peer] = struct{}{}
			f.branches = append(f.branches, branch{leg: leg})
		} else if !slices.Contains(trail, next) {
			f.follow(leg, p.grow(t, next, trail))
		}
	}
	return f
}

func (f *fork) follow(leg Leg, next *fork) {
	if len(next.branches) > 0 || next.stuck() {
		f.branches = append(f.branches, branch{leg: leg, next: next})
		return
	}
	f.detours = append(append(f.detours, leg.Peer.Node()), next.detours...)
}

func (e *entrance) stuck() bool { return e.wide || len(e.exits) == 0 }

func (t *tree) outsideCallers() int {
	callers := map[topology.Endpoint]struct{}{}
	for e := range t.entrances {
		for caller := range e.callers {
			callers[caller] = struct{}{}
		}
	}
	for e := range t.entrances {
		delete(callers, e.junction.Endpoint)
	}
	return len(callers)
}

// branching lists the entrances that lead to more than one node.
func (t *tree) branching() []*entrance {
	var branching []*entrance
	for e := range t.entrances {
		if e.backends() > 1 {
			branching = append(branching, e)
		}
	}
	return branching
}
