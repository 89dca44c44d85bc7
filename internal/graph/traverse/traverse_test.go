package traverse_test

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/graph/traverse"
	"github.com/svcmap/svcmap/messages"
)

var ids = []string{"a", "b", "c", "d", "e", "internet", "lb"}

func endpoint(id string) topology.Endpoint {
	return topology.NewEndpoint(map[string]topology.Kind{"internet": topology.Internet, "lb": topology.LoadBalancer}[id], id, "", "")
}

// draw returns a graph, and whether each of its edges is inferred.
func draw(t *rapid.T) (traverse.Graph, map[[2]string]bool) {
	graph := traverse.Graph{}
	inferred := map[[2]string]bool{}
	for _, from := range ids {
		for _, to := range ids {
			if n := rapid.IntRange(0, 5).Draw(t, from+">"+to); n > 2 {
				graph[from] = append(graph[from], to)
				inferred[[2]string{from, to}] = n == 5
			}
		}
	}
	return graph, inferred
}

// allPaths lists every path that starts with one and repeats no node, by length and ids.
func allPaths(graph traverse.Graph, path ...string) [][]string {
	paths := [][]string{path}
	for _, next := range graph[path[len(path)-1]] {
		if !slices.Contains(path, next) {
			paths = append(paths, allPaths(graph, append(slices.Clone(path), next)...)...)
		}
	}
	slices.SortFunc(paths, func(a, b []string) int { return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b)) })
	return paths
}

func TestWalkAgreesWithAllPaths(t *testing.T) {
	type arrival struct {
		distance int
		possible bool
	}
	rapid.Check(t, func(t *rapid.T) {
		graph, inferred := draw(t)
		start := rapid.SampledFrom(ids).Draw(t, "start")
		depth := rapid.IntRange(0, 4).Draw(t, "depth")
		judge := func(path []string) arrival {
			a := arrival{distance: len(path) - 1}
			for i := 1; i < len(path); i++ {
				require.Contains(t, graph[path[i-1]], path[i])
				a.possible = a.possible || inferred[[2]string{path[i-1], path[i]}] || i > 1 && path[i-1] == "lb"
			}
			return a
		}
		want := map[string]arrival{}
		for _, path := range allPaths(graph, start) {
			a := judge(path)
			end := path[len(path)-1]
			allowed := (depth == 0 || a.distance <= depth) && slices.Index(path[:a.distance], "internet") < 1
			if known, found := want[end]; allowed && (!found || known.possible && !a.possible) {
				want[end] = a
			}
		}
		steps, err := traverse.Walk(endpoint(start), depth, func(nodes []topology.Endpoint) (level []*messages.Peers, _ error) {
			for _, node := range nodes {
				lists := map[bool][]string{}
				for _, next := range graph[node.Node()] {
					guess := inferred[[2]string{node.Node(), next}]
					lists[guess] = append(lists[guess], string(endpoint(next)))
				}
				level = append(level, &messages.Peers{Certain: lists[false], Inferred: lists[true]})
			}
			return level, nil
		})
		require.NoError(t, err)
		got := map[string]arrival{}
		for i, step := range steps {
			path := steps.AppendPath(nil, i)
			if !step.Superseded {
				require.NotContains(t, got, step.ID())
				got[step.ID()] = arrival{int(step.Distance), step.Possible}
				slices.Reverse(path)
				require.Equal(t, got[step.ID()], judge(path))
			}
		}
		require.Equal(t, want, got)
	})
}

func TestPathsAndComponentsAgreeWithAllPaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		graph, _ := draw(t)
		between := func(from, to string) [][]string {
			return slices.DeleteFunc(allPaths(graph, from), func(path []string) bool { return path[len(path)-1] != to })
		}
		got := [][]string{}
		require.True(t, graph.Paths("a", "b", 0, 0, 1e6, func(path []string) bool {
			got = append(got, slices.Clone(path))
			return true
		}))
		require.Equal(t, between("a", "b"), got)

		want := map[string][]string{}
		for _, from := range ids {
			set := slices.DeleteFunc(slices.Clone(ids), func(to string) bool { return len(between(from, to))*len(between(to, from)) == 0 })
			if len(set) > 1 {
				want[set[0]] = set
			}
		}
		require.ElementsMatch(t, slices.Collect(maps.Values(want)), graph.Components())
		for first, set := range want {
			loop := graph.Loop(set)
			require.Equal(t, []string{first, first}, []string{loop[0], loop[len(loop)-1]})
			require.Contains(t, graph[first], loop[1])
			require.Contains(t, between(loop[1], first), loop[1:])
		}
	})
}

func TestPathSearchGivesUp(t *testing.T) {
	// Every node of the clique leads to the target, but only by way of the source.
	graph := traverse.Graph{}
	clique := []string{"source"}
	for n := range 30 {
		clique = append(clique, strconv.Itoa(n))
	}
	for _, node := range clique {
		graph[node] = clique
	}
	graph["source"] = append(slices.Clone(clique), "target")
	found := 0
	require.False(t, graph.Paths("source", "target", 0, 0, 10_000, func([]string) bool { found++; return true }))
	require.Equal(t, 1, found)
}
