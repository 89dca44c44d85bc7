package query

import (
	"cmp"
	"encoding/hex"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// addCalls gives the edges the blocks of the call layers, and adds those that only they saw.
func (l *edgeList) addCalls(all tables) error {
	if !slices.ContainsFunc(all[:], func(table calls.Table) bool { return len(table) > 0 }) {
		return nil
	}
	places := make(map[[2]string]int, len(l.edges))
	for i := range l.edges {
		places[[2]string{l.edges[i].Source, l.edges[i].Target}] = i
	}
	for _, layer := range calls.CallLayers() {
		edges := all[layer].Read()
		if err := l.q.doubtCallees(layer, edges); err != nil {
			return err
		}
		listed, err := l.list(edges)
		if err != nil {
			return err
		}
		l.calls[layer] = listed
		for _, seen := range listed {
			pair := [2]string{seen.Source, seen.Target}
			if _, found := places[pair]; !found {
				places[pair] = len(l.edges)
				l.edges = append(l.edges, servicemap.Edge{Source: seen.Source, Target: seen.Target, Ports: []int{}, Via: []string{}})
			}
			edge := &l.edges[places[pair]]
			edge.Inferred = false
			edge.Confidence = 1
			confirmDirection(edge)
			if seen.Unanswered > 0 {
				edge.Uncertain = append(edge.Uncertain, unansweredCalls)
			}
			for _, via := range seen.Via {
				if !slices.Contains(edge.Via, via) {
					edge.Via = append(edge.Via, via)
				}
			}
			*blockOf(layer, &edge.IPC, &edge.Trace) = showCalls(seen)
		}
	}
	return nil
}

func blockOf(layer calls.Layer, ipc, trace **servicemap.Calls) **servicemap.Calls {
	if layer == calls.IPC {
		return ipc
	}
	return trace
}

// list returns the wanted edges under the ids of their nodes or groups.
func (l *edgeList) list(edges []calls.Edge) ([]*calls.Edge, error) {
	if l.q.needsProperties() {
		ends := make([]topology.Endpoint, 0, 2*len(edges))
		for i := range edges {
			ends = append(ends, edges[i].Caller, edges[i].Callee)
		}
		if err := l.q.learn(slices.Values(ends)); err != nil {
			return nil, err
		}
	}
	listed := make([]*calls.Edge, 0, len(edges))
	ofGroups := map[[2]string]*calls.Edge{}
	for i := range edges {
		edge := &edges[i]
		if !l.keeps(&topology.Link{Caller: edge.Caller, Callee: edge.Callee}) {
			continue
		}
		edge.Source = l.node(edge.Caller)
		edge.Target = l.node(edge.Callee)
		pair := [2]string{edge.Source, edge.Target}
		if first := ofGroups[pair]; first != nil {
			first.Merge(edge)
			continue
		}
		listed = append(listed, edge)
		if l.q.GroupBy != "" {
			ofGroups[pair] = edge
		}
	}
	return listed, nil
}

// showSums gives the counts and the latency.
func showSums(edge *calls.Edge) *servicemap.Calls {
	shown := edge.ShowCounts()
	if latency := &edge.Latency; !latency.Empty() {
		shown.Latency = &servicemap.Latency{P50: quantileOf(latency, 0.5), P90: quantileOf(latency, 0.9), P99: quantileOf(latency, 0.99)}
	}
	return shown
}

// quantileOf is in milliseconds.
func quantileOf(latency *calls.Latency, q float64) float64 {
	return float64(latency.Quantile(q)/time.Microsecond) / 1000
}

func showCalls(edge *calls.Edge) *servicemap.Calls {
	shown := showSums(edge)
	shown.Protocols = edge.Protocols
	shown.Async = edge.Async
	shown.CalleeInferred = edge.Inferred
	shown.ExampleTraces = showTraces(edge.Examples)
	shown.FailedTraces = showTraces(edge.FailedExamples)
	shown.Endpoints = make([]servicemap.Endpoint, len(edge.Endpoints))
	for i, endpoint := range edge.Endpoints {
		shown.Endpoints[i] = servicemap.Endpoint{Name: endpoint.Name, Requests: endpoint.Requests, Errors: endpoint.Errors}
	}
	slices.SortFunc(shown.Endpoints, func(a, b servicemap.Endpoint) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Name, b.Name))
	})
	return shown
}

func showTraces(ids []calls.TraceID) (shown []string) {
	for _, id := range ids {
		shown = append(shown, hex.EncodeToString(id[:]))
	}
	return shown
}

// requestsOf is the most requests that any layer saw.
func requestsOf(edge *servicemap.Edge) uint64 {
	most, _ := edge.Calls().Busiest()
	return most
}
