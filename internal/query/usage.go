package query

import (
	"regexp"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// probeEndpoint matches the usual routes of health checks and scrapes, with or without a method.
var probeEndpoint = regexp.MustCompile(`(?i)^(?:(?:GET|HEAD) )?/(?:-/|q/|actuator/)?(?:health(?:z|y|check)?(?:/\w+)?|ready|readyz|livez|liveness|readiness|ping|metrics|prometheus)/?$|grpc\.health\.v1\.Health/`)

type callerLists map[string][]string

// usage is who called each node in some range, parted by whether that is a use of it.
type usage struct {
	callers, probes, unexplained callerLists
	// entering holds the callers whose edges end at an intermediary.
	entering callerLists
	// callees counts what each node called.
	callees map[string]int
}

func usageOf(edges []servicemap.Edge, kinds map[string]topology.Kind, monitors func(id string) bool) usage {
	u := usage{callers: callerLists{}, probes: callerLists{}, unexplained: callerLists{}, entering: callerLists{}, callees: map[string]int{}}
	var relayed []*servicemap.Edge
	for i := range edges {
		edge := &edges[i]
		if edge.Source == edge.Target {
			continue
		}
		u.callees[edge.Source]++
		if monitors(edge.Source) || onlyProbes(edge) {
			u.probes.add(edge)
			continue
		}
		if kinds[edge.Target].Intermediary() {
			u.entering[edge.Target] = append(u.entering[edge.Target], edge.Source)
		}
		// A Kubernetes node probes its pods, and also stands in for outside callers.
		if (kinds[edge.Source].Intermediary() || fact.IsMachine(edge.Source)) && requestsOf(edge) == 0 {
			relayed = append(relayed, edge)
		} else {
			u.callers.add(edge)
		}
	}
	// An edge from an intermediary is a use if another ends there, as where a join was too wide.
	for _, edge := range relayed {
		if len(u.entering[edge.Source]) > 0 {
			u.callers.add(edge)
		} else {
			u.unexplained.add(edge)
		}
	}
	return u
}

// add lists an edge's caller under its callee, and under the intermediaries that it passes.
func (callers callerLists) add(edge *servicemap.Edge) {
	for _, id := range append([]string{edge.Target}, edge.Via...) {
		if id != edge.Source {
			callers[id] = append(callers[id], edge.Source)
		}
	}
}

// behind lists the nodes whose edges tell whether a node was used: its callers, and those of its intermediaries.
func (u usage) behind(id string) []string {
	all := slices.Clone(u.callers[id])
	for _, caller := range u.callers[id] {
		all = append(all, u.entering[caller]...)
	}
	return all
}

// onlyProbes reports whether requests were seen, and all of them went to the routes of probes.
func onlyProbes(edge *servicemap.Edge) bool {
	for _, seen := range edge.Calls() {
		if seen == nil {
			continue
		}
		var probes uint64
		for _, endpoint := range seen.Endpoints {
			if probeEndpoint.MatchString(endpoint.Name) {
				probes = saturate.Add(probes, endpoint.Requests)
			}
		}
		if probes < seen.Requests || seen.Connections > 0 {
			return false
		}
	}
	return requestsOf(edge) > 0
}
