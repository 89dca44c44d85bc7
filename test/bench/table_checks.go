package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
)

func same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: %v, want %v", what, got, want)
	}
	return nil
}

func (sc *scene) intoHub() []simulator.Edge {
	return slices.DeleteFunc(slices.Clone(sc.truth.Edges), func(e simulator.Edge) bool { return e.Target != sc.hub })
}

func (sc *scene) checkService(s *servicemap.Service) error {
	return same("callers of the hub", s.Callers, len(sc.intoHub()))
}

func (sc *scene) checkCallers(m *servicemap.Map) error {
	return (&simulator.Truth{Edges: sc.intoHub()}).Check(m)
}

// checkBlastRadius leaves out what lies behind a shared balancer, which the answer calls possible.
func (sc *scene) checkBlastRadius(radius *servicemap.BlastRadius) error {
	callers := map[string][]string{}
	for _, e := range sc.truth.Edges {
		if e.Certainty != simulator.Hidden {
			callers[e.Target] = append(callers[e.Target], e.Source)
		}
	}
	reached := map[string]bool{sc.hub: true}
	for queue := []string{sc.hub}; len(queue) > 0; queue = queue[1:] {
		for _, caller := range callers[queue[0]] {
			if !reached[caller] {
				reached[caller] = true
				queue = append(queue, caller)
			}
		}
	}
	return same("services that surely suffer", radius.Total-radius.Possible, len(reached)-1)
}

func (sc *scene) checkPaths(answer *servicemap.Paths) error {
	shortest := answer.Paths[:min(1, len(answer.Paths))]
	return same("the shortest path", fmt.Sprint(shortest), fmt.Sprint([]servicemap.Path{{Nodes: []string{sc.edge.Source, sc.hub}}}))
}

func (sc *scene) checkEdge(answer *struct{ Edge servicemap.Edge }) error {
	return (&simulator.Truth{Edges: []simulator.Edge{sc.edge}}).Check(&servicemap.Map{Edges: []servicemap.Edge{answer.Edge}})
}

func (sc *scene) checkTop(m *servicemap.Map) error {
	if len(m.Edges) == 0 {
		return same("top edges", 0, 20)
	}
	busiest := slices.MaxFunc(sc.truth.Edges, func(a, b simulator.Edge) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return same("the busiest edge", [2]string{m.Edges[0].Source, m.Edges[0].Target}, [2]string{busiest.Source, busiest.Target})
}

func (sc *scene) checkDenied(m *servicemap.Map) error {
	return (&simulator.Truth{Denied: sc.truth.Denied}).Check(&servicemap.Map{Denied: append([]servicemap.Denial{}, m.Denied...)})
}
