package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// pathBudget bounds the search for paths, of which there may be exponentially many.
const pathBudget = 2_000_000

// Paths returns the ways from one node to another, of at most depth calls or, with 0, of any number.
func (e *Engine) Paths(ctx context.Context, scope Scope, source, target string, depth int) (*servicemap.Paths, error) {
	q, ends, err := e.beginBetween(ctx, scope, source, target)
	if err != nil {
		return nil, err
	}
	graph, _, err := q.explore(ends[0], depth)
	if err != nil {
		return nil, err
	}
	if _, direct := q.monitoring.beside[target]; direct && !slices.Contains(graph[source], target) {
		graph[source] = append(graph[source], target)
	}
	found, next := q.search(graph, source, target, depth)
	list, err := q.edgesOn(found, q.View)
	if err != nil {
		return nil, err
	}
	list.kinds[source] = ends[0].Kind()
	list.kinds[target] = ends[1].Kind()
	q.Page = Page{}
	page, err := list.page(q.Order.key, source, target)
	page.NextPageToken = next
	page.Total = nil
	return &servicemap.Paths{Map: *page, Paths: list.judge(found)}, err
}

// explore returns a walk from the node, and the calls that it follows.
func (q *inquiry) explore(start topology.Endpoint, depth int) (traverse.Graph, traverse.Steps, error) {
	graph := traverse.Graph{}
	neighbours := q.neighbours(topology.Out, q.View)
	steps, err := traverse.Walk(start, depth, func(nodes []topology.Endpoint) ([]*messages.Peers, error) {
		level, err := neighbours(nodes)
		for i, peers := range level {
			graph[nodes[i].Node()] = idsOf(&messages.Peers{Certain: peers.GetCertain(), Inferred: peers.GetInferred()})
		}
		return level, err
	})
	return graph, steps, err
}

// idsOf lists the peers, sorted.
func idsOf(peers *messages.Peers) []string {
	ids := slices.Concat(peers.GetCertain(), peers.GetInferred(), peers.GetMonitoring())
	for i, peer := range ids {
		ids[i] = topology.Endpoint(peer).Node()
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func pathKey(path *[]string) Key {
	return Key{Rank: uint64(len(*path) - 1), First: strings.Join(*path, "\x00")}
}

func (q *inquiry) search(graph traverse.Graph, source, target string, depth int) (found [][]string, nextPage string) {
	var after Key
	if q.Page.After != nil {
		after = *q.Page.After
	}
	complete := graph.Paths(source, target, int(min(after.Rank, uint64(len(graph)))), depth, pathBudget, func(path []string) bool {
		if pathKey(&path).compare(after) > 0 {
			found = append(found, slices.Clone(path))
		}
		return q.Page.Limit == 0 || len(found) <= q.Page.Limit
	})
	if !complete {
		q.incomplete("the search for longer paths was given up; ask for less depth")
	}
	return cut(q.Page, found, pathKey)
}

// edgesOn returns the edges along some paths.
func (q *inquiry) edgesOn(paths [][]string, view topology.View) (*edgeList, error) {
	callers := map[string]bool{}
	pairs := map[[2]string]bool{}
	for _, path := range paths {
		for i := 1; i < len(path); i++ {
			callers[path[i-1]] = true
			pairs[[2]string{path[i-1], path[i]}] = true
		}
	}
	return q.edgesFrom(slices.Sorted(maps.Keys(callers)), view, func(link *topology.Link) bool {
		return pairs[[2]string{link.Caller.Node(), link.Callee.Node()}]
	})
}

// judge marks the paths that are only possible.
func (l *edgeList) judge(paths [][]string) []servicemap.Path {
	inferred := map[[2]string]bool{}
	for _, edge := range l.edges {
		inferred[[2]string{edge.Source, edge.Target}] = edge.Inferred
	}
	judged := make([]servicemap.Path, len(paths))
	for n, path := range paths {
		judged[n].Nodes = path
		for i := 1; i < len(path); i++ {
			if inferred[[2]string{path[i-1], path[i]}] || i > 1 && l.kinds[path[i-1]].Intermediary() {
				judged[n].Possible = true
			}
		}
	}
	return judged
}
