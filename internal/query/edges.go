package query

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/topology"
)

// edgeList builds the edges of an answer, one caller at a time.
type edgeList struct {
	scope   Scope
	edges   []servicemap.Edge
	kinds   map[string]topology.Kind
	unnamed unnamedTraffic

	links  []topology.Counted
	merged []topology.Edge
}

func newEdgeList(scope Scope) *edgeList {
	return &edgeList{scope: scope, edges: []servicemap.Edge{}, kinds: map[string]topology.Kind{}}
}

func (l *edgeList) add(flows []topology.Flow, counts []topology.Counts) {
	l.links = l.links[:0]
	for i := range flows {
		link := &flows[i].Link
		l.links = append(l.links, topology.Counted{Link: link, Source: l.node(link.Caller), Target: l.node(link.Callee), Counts: counts[i]})
		l.unnamed.add(link, counts[i].Bytes)
	}
	l.merged = topology.Edges(l.merged[:0], l.links)
	traffic := make([]servicemap.Traffic, len(l.merged))
	for i, edge := range l.merged {
		traffic[i] = servicemap.Traffic(edge.Counts)
		l.edges = append(l.edges, servicemap.Edge{
			Source: edge.Source, Target: edge.Target, Ports: edge.Ports, Via: edge.Via,
			Inferred: edge.Inferred, Confidence: edge.Confidence, Network: &traffic[i],
		})
	}
}

func (l *edgeList) node(endpoint topology.Endpoint) string {
	if l.scope.OpenInternet && endpoint.Kind() == topology.Internet {
		l.kinds[endpoint.Name()] = topology.Internet
		return endpoint.Name()
	}
	topology.NoteKind(l.kinds, endpoint)
	return endpoint.Node()
}

func (l *edgeList) sorted() []servicemap.Edge {
	order := func(a, b servicemap.Edge) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target))
	}
	if !slices.IsSortedFunc(l.edges, order) {
		slices.SortFunc(l.edges, order)
	}
	return l.edges
}
