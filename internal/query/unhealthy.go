package query

import (
	"context"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Unhealthy returns the dependencies of a node that a diagnosis finds fault with, whose requests fail at a rate or more,
// or whose property says that they are unwell.
func (e *Engine) Unhealthy(ctx context.Context, scope Scope, id string, minRate float64) (*servicemap.UnhealthyDependencies, error) {
	q, start, err := e.beginAt(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	q.showHopsFor(start)
	graph, steps, err := q.explore(start, 0)
	if err != nil {
		return nil, err
	}
	answer := &servicemap.UnhealthyDependencies{Range: q.timeRange(), Service: id}
	found, err := q.diagnoseRange(id, nil)
	if err != nil {
		return nil, err
	}
	signs := signsIn(found)
	all, err := q.judgeSteps(answer, steps, minRate, signs)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(all))
	for i := range all {
		ids[i] = all[i].ID
	}
	above := graph.Above(ids)
	for i := range all {
		all[i].Cause = !above[all[i].ID]
		if all[i].Trouble != nil {
			all[i].Cause = slices.ContainsFunc(found.Causes, func(cause servicemap.Cause) bool { return cause.ID == all[i].ID })
		}
	}
	sortByKey(all, unhealthyKey)
	if len(all) > 0 {
		answer.Deepest = &all[0]
	}
	var next string
	answer.Unhealthy, next = cut(q.Page, all, unhealthyKey)
	answer.Status = q.status(next)
	return answer, nil
}

// signsIn returns those of the causes and their symptoms, by node.
func signsIn(found *servicemap.Diagnosis) map[string]*servicemap.Symptom {
	signs := map[string]*servicemap.Symptom{}
	for i := range found.Symptoms {
		signs[found.Symptoms[i].ID] = &found.Symptoms[i]
	}
	for i := range found.Causes {
		signs[found.Causes[i].ID] = &found.Causes[i].Symptom
	}
	return signs
}

// unhealthyKey puts causes first and, among them, those that still hold. Then come the farthest, and the highest rate of errors.
func unhealthyKey(node *servicemap.UnhealthyNode) Key {
	key := Key{Rank: uint64(math.MaxInt32-node.Distance)<<16 | math.MaxUint16, First: node.ID}
	if node.CallHealth != nil {
		key.Rank -= uint64(min(node.CallHealth.ErrorRate, 1) * 1e4)
	}
	if node.Trouble == nil || !node.Trouble.Ongoing {
		key.Rank |= 1 << 48
	}
	if !node.Cause {
		key.Rank |= 1 << 49
	}
	return key
}

// judgeSteps returns the unhealthy nodes of a walk, and counts the others.
func (q *inquiry) judgeSteps(
	answer *servicemap.UnhealthyDependencies, steps traverse.Steps, minRate float64, signs map[string]*servicemap.Symptom,
) ([]servicemap.UnhealthyNode, error) {
	var places []int
	var reached []topology.Endpoint
	for i := 1; i < len(steps); i++ {
		if !steps[i].Superseded {
			places = append(places, i)
			reached = append(reached, steps[i].Node)
		}
	}
	nodes, err := q.show(reached)
	unwell := Condition{Property: "health", Values: []string{servicemap.Unhealthy, servicemap.Degraded, "down", "critical"}}
	all := []servicemap.UnhealthyNode{}
	for n, node := range nodes {
		described := q.subject(reached[n])
		health := node.CallHealth
		if health == nil && signs[node.ID] == nil && len(described.values("health")) == 0 {
			answer.Unjudged++
		}
		failing := health != nil && health.Errors > 0 && float64(health.Errors) >= minRate*float64(health.Requests)
		if failing || signs[node.ID] != nil || described.meets(unwell) {
			path := steps.AppendPath(nil, places[n])
			slices.Reverse(path)
			node.Distance = len(path) - 1
			all = append(all, servicemap.UnhealthyNode{Node: node, Possible: steps[places[n]].Possible, Path: path, Trouble: signs[node.ID]})
		}
	}
	answer.Dependencies = len(nodes)
	return all, err
}
