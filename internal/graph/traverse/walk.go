// Package traverse walks graphs. It has no I/O, clock or goroutine.
//
// No walk passes through the internet. One that takes an inferred edge, or passes through an intermediary's node, is
// only possible.
package traverse

import (
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Step is the arrival at a node.
type Step struct {
	Node topology.Endpoint
	// Properties is set if the node's peers came with them.
	Properties *messages.Properties
	// Parent is the index of the step before.
	Parent, Distance int32
	Possible         bool
	// Superseded marks a possible step to a node that a later one reaches for certain.
	Superseded bool
}

// ID is the node's id. Steps hold bare endpoints.
func (s *Step) ID() string { return string(s.Node[1:]) }

// Steps is a walk in the order of distance and id. The first step is its start.
type Steps []Step

// AppendPath adds the ids from a step back to the start.
func (s Steps) AppendPath(path []string, from int) []string {
	for ; from > 0; from = int(s[from].Parent) {
		path = append(path, s[from].ID())
	}
	return append(path, s[0].ID())
}

// Neighbours returns the peers of each node of one level. Nil stands for none.
type Neighbours func(nodes []topology.Endpoint) ([]*messages.Peers, error)

// Walk goes breadth first, to a depth or, with 0, to the end. A node that is reached for certain gets the shortest
// certain path, and any other its shortest path; among equals, that through the parent with the least id.
func Walk(start topology.Endpoint, depth int, neighbours Neighbours) (Steps, error) {
	w := walker{steps: Steps{{Node: start}}, certain: map[string]bool{start.Node(): true}}
	for from := 0; from < len(w.steps) && (depth == 0 || int(w.steps[from].Distance) < depth); {
		to := len(w.steps)
		if err := w.expand(from, to, neighbours); err != nil {
			return nil, err
		}
		from = to
	}
	for i := range w.steps {
		step := &w.steps[i]
		step.Superseded = step.Possible && w.certain[step.ID()]
	}
	return w.steps, nil
}

type walker struct {
	steps Steps
	// certain holds every node that has been reached.
	certain map[string]bool
}

func (w *walker) expand(from, to int, neighbours Neighbours) error {
	parents := make([]int, 0, to-from)
	nodes := make([]topology.Endpoint, 0, to-from)
	for i := from; i < to; i++ {
		if node := w.steps[i].Node; i == 0 || node.Kind() != topology.Internet {
			parents = append(parents, i)
			nodes = append(nodes, node)
		}
	}
	peers, err := neighbours(nodes)
	if err != nil {
		return err
	}
	w.reserve(peers)
	// Certain steps go first, so that no level holds a node twice.
	for n, parent := range parents {
		if w.steps[parent].Properties = peers[n].GetProperties(); w.leadsOnForCertain(parent) {
			w.visit(parent, peers[n].GetCertain(), false)
		}
	}
	for n, parent := range parents {
		if !w.leadsOnForCertain(parent) {
			w.visit(parent, peers[n].GetCertain(), true)
		}
		w.visit(parent, peers[n].GetInferred(), true)
	}
	slices.SortFunc(w.steps[to:], func(a, b Step) int { return strings.Compare(a.ID(), b.ID()) })
	return nil
}

// reserve makes room in one step for the nodes that a level is likely to add.
func (w *walker) reserve(level []*messages.Peers) {
	const likelyMost = 1 << 13
	mentions := 0
	for _, peers := range level {
		mentions += len(peers.GetCertain())
	}
	if room := min(len(w.steps)+mentions, likelyMost); room > 2*cap(w.steps) {
		certain := make(map[string]bool, room)
		maps.Copy(certain, w.certain)
		w.steps = slices.Grow(w.steps, room-len(w.steps))
		w.certain = certain
	}
}

func (w *walker) leadsOnForCertain(step int) bool {
	return step == 0 || !w.steps[step].Possible && !w.steps[step].Node.Kind().Intermediary()
}

func (w *walker) visit(parent int, peers []string, possible bool) {
	for _, peer := range peers {
		if certain, reached := w.certain[peer[1:]]; certain || reached && possible {
			continue
		}
		w.certain[peer[1:]] = !possible
		w.steps = append(w.steps, Step{Node: topology.Endpoint(peer), Parent: int32(parent), Distance: w.steps[parent].Distance + 1, Possible: possible})
	}
}
