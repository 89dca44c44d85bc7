package traverse

import "slices"

// Components returns, in no order, the largest sets of two or more nodes of which each reaches every other.
// Each set is sorted.
func (g Graph) Components() [][]string {
	t := tarjan{graph: g, index: make(map[string]int, len(g))}
	for node := range g {
		if t.index[node] == 0 {
			t.visit(node)
		}
	}
	return t.components
}

// tarjan is the state of Tarjan's algorithm. A node's index is its place on the stack, from 1, or finished.
type tarjan struct {
	graph      Graph
	index      map[string]int
	stack      []string
	components [][]string
}

const finished = 1 << 30

// visit returns the lowest index that the node reaches.
func (t *tarjan) visit(node string) int {
	t.stack = append(t.stack, node)
	own := len(t.stack)
	t.index[node] = own
	lowest := own
	for _, next := range t.graph[node] {
		reached := t.index[next]
		if reached == 0 {
			reached = t.visit(next)
		}
		lowest = min(lowest, reached)
	}
	if lowest == own {
		members := t.stack[own-1:]
		for _, member := range members {
			t.index[member] = finished
		}
		if len(members) > 1 {
			t.components = append(t.components, slices.Sorted(slices.Values(members)))
		}
		t.stack = t.stack[:own-1]
	}
	return lowest
}

// Loop returns a shortest way from a component's first node back to it, by way of another.
func (g Graph) Loop(component []string) []string {
	start := component[0]
	parents := map[string]string{start: start}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		for _, next := range g[node] {
			if next == start && node != start {
				loop := []string{start}
				for ; node != start; node = parents[node] {
					loop = append(loop, node)
				}
				slices.Reverse(loop)
				return slices.Insert(loop, 0, start)
			}
			_, member := slices.BinarySearch(component, next)
			if _, seen := parents[next]; member && !seen {
				parents[next] = node
				queue = append(queue, next)
			}
		}
	}
	return nil
}
