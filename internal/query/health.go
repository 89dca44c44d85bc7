package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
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
	all, err := q.readCalls(ids, topology.In, topology.Resolved, countsAndServed, nil)
	if err == nil {
		err = q.addOpenGaps(&all, ids, false, topology.In, topology.Resolved)
	}
	for _, layer := range calls.CallLayers() {
		edges := all[layer].Read()
		err = cmp.Or(err, q.doubtCallees(layer, edges))
		for id, sum := range sumsByCallee(edges) {
			offerHealth(places[id], showHealth(sum, layer), true)
		}
	}
	for _, layer := range calls.CallLayers() {
		for _, key := range all[layer].Keys() {
			if key.Side == calls.Served {
				offerHealth(places[key.Callee.Node()], showHealth(received{Counts: all[layer][key].Counts}, layer), false)
			}
		}
	}
	return err
}

// offerHealth keeps the view that shows a fault, since another may miss it, as metrics miss a failed connect. Where the
// errors are too few to prove one, or the views agree, it keeps the first or, with busiest, the one that saw most.
func offerHealth(node *servicemap.Node, offered *servicemap.CallHealth, busiest bool) {
	const fewestErrors = 5
	proven := func(health *servicemap.CallHealth) int {
		if health.Errors < fewestErrors {
			return 0
		}
		return slices.Index([]string{servicemap.Healthy, servicemap.Degraded, servicemap.Unhealthy}, health.Status)
	}
	if node == nil || offered.Requests == 0 {
		return
	}
	kept := node.CallHealth
	if kept == nil || proven(offered) > proven(kept) || busiest && proven(offered) == proven(kept) && offered.Requests > kept.Requests {
		node.CallHealth = offered
	}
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
