package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// The shares of failed requests from which a node is degraded, and unhealthy.
const (
	degradedRate  = 0.01
	unhealthyRate = 0.05
)

func statusOf(counts calls.Counts) (status string, rate float64) {
	rate = float64(counts.Errors) / float64(max(counts.Requests, 1))
	switch {
	case rate >= unhealthyRate:
		return servicemap.Unhealthy, rate
	case rate >= degradedRate:
		return servicemap.Degraded, rate
	}
	return servicemap.Healthy, rate
}

// addHealth says how the requests to each of the nodes fared.
func (q *inquiry) addHealth(nodes []servicemap.Node) error {
	if !q.hasCalls() {
		return nil
	}
	var ids []string
	places := map[string]*servicemap.Node{}
	for i := range nodes {
		if nodes[i].Kind != servicemap.GroupKind {
			ids = append(ids, nodes[i].ID)
			places[nodes[i].ID] = &nodes[i]
		}
	}
	all, err := q.readCalls(ids, topology.In, topology.Resolved, countsOnly, nil)
	if err == nil {
		err = q.addOpenGaps(&all, ids, false, topology.In, topology.Resolved)
	}
	for _, layer := range calls.CallLayers() {
		edges := all[layer].Read()
		err = cmp.Or(err, q.doubtCallees(layer, edges))
		for id, sum := range sumsByCallee(edges) {
			node := places[id]
			if node != nil && sum.Requests > 0 && (node.CallHealth == nil || sum.Requests > node.CallHealth.Requests) {
				node.CallHealth = showHealth(sum, layer)
			}
		}
	}
	return err
}

// received is the requests to a node, and how far their number may be off.
type received struct {
	calls.Counts
	uncertain uint64
}

func sumsByCallee(edges []calls.Edge) map[string]received {
	sums := map[string]received{}
	for i := range edges {
		sum := sums[edges[i].Callee.Node()]
		sum.Add(edges[i].Counts)
		sum.uncertain = saturate.Add(sum.uncertain, edges[i].Uncertain)
		sums[edges[i].Callee.Node()] = sum
	}
	return sums
}

func showHealth(sum received, layer calls.Layer) *servicemap.CallHealth {
	status, rate := statusOf(sum.Counts)
	return &servicemap.CallHealth{
		Status: status, ErrorRate: math.Round(rate*1e4) / 1e4, Requests: sum.Requests, Errors: sum.Errors,
		Layer: layer.String(), UncertainRequests: sum.uncertain,
	}
}

// Unhealthy returns the dependencies of a node whose requests fail at a rate or more, or whose property says that they are unwell.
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
	all, err := q.judgeSteps(answer, steps, minRate)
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

// unhealthyKey puts causes first, then the farthest, then the highest rate of errors.
func unhealthyKey(node *servicemap.UnhealthyNode) Key {
	key := Key{Rank: uint64(math.MaxInt32-node.Distance)<<16 | math.MaxUint16, First: node.ID}
	if node.CallHealth != nil {
		key.Rank -= uint64(min(node.CallHealth.ErrorRate, 1) * 1e4)
	}
	if !node.Cause {
		key.Rank |= 1 << 48
	}
	return key
}

// judgeSteps returns the unhealthy nodes of a walk, and counts the others.
func (q *inquiry) judgeSteps(answer *servicemap.UnhealthyDependencies, steps traverse.Steps, minRate float64) ([]servicemap.UnhealthyNode, error) {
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
		if health == nil && len(described.values("health")) == 0 {
			answer.Unjudged++
		}
		if described.meets(unwell) || health != nil && health.Errors > 0 && float64(health.Errors) >= minRate*float64(health.Requests) {
			path := steps.AppendPath(nil, places[n])
			slices.Reverse(path)
			node.Distance = len(path) - 1
			all = append(all, servicemap.UnhealthyNode{Node: node, Possible: steps[places[n]].Possible, Path: path})
		}
	}
	answer.Dependencies = len(nodes)
	return all, err
}

// show describes nodes, with their properties and health.
func (q *inquiry) show(endpoints []topology.Endpoint) ([]servicemap.Node, error) {
	if err := q.learn(slices.Values(endpoints)); err != nil {
		return nil, err
	}
	nodes := make([]servicemap.Node, len(endpoints))
	for i, endpoint := range endpoints {
		nodes[i] = q.subject(endpoint).node()
	}
	return nodes, q.addHealth(nodes)
}
