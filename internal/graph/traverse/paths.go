package traverse

// Graph holds the callees of each node, sorted.
type Graph map[string][]string

// Paths gives visit the paths that repeat no node, by length and then by ids, until it returns false. The path is
// reused. Paths have from shortest to longest calls, where a longest of 0 means any number.
//
// It reports false if it gave up, after looking at as many edges as budget says.
func (g Graph) Paths(source, target string, shortest, longest, budget int, visit func(path []string) bool) bool {
	search := pathSearch{graph: g, remaining: g.distancesTo(target), budget: budget, visit: visit, onPath: map[string]bool{}}
	least, reachable := search.remaining[source]
	search.longer = reachable
	for length := max(least, shortest); search.longer && !search.stopped && (longest == 0 || length <= longest); length++ {
		search.longer = false
		search.extend([]string{source}, length)
	}
	return search.budget >= 0
}

type pathSearch struct {
	graph     Graph
	remaining map[string]int
	onPath    map[string]bool
	budget    int
	visit     func([]string) bool
	// longer is set when some path was given up for its length alone.
	longer, stopped bool
}

func (s *pathSearch) extend(path []string, calls int) {
	node := path[len(path)-1]
	if s.remaining[node] == 0 {
		s.stopped = calls == 0 && !s.visit(path)
		return
	}
	s.onPath[node] = true
	defer delete(s.onPath, node)
	for _, next := range s.graph[node] {
		s.budget--
		remaining, leadsThere := s.remaining[next]
		s.stopped = s.stopped || s.budget < 0
		switch {
		case s.stopped:
			return
		case !leadsThere || s.onPath[next]:
		case remaining >= calls:
			s.longer = true
		default:
			s.extend(append(path, next), calls-1)
		}
	}
}

func (g Graph) distancesTo(target string) map[string]int {
	callers := Graph{}
	for node, callees := range g {
		for _, callee := range callees {
			callers[callee] = append(callers[callee], node)
		}
	}
	distances := map[string]int{target: 0}
	for queue := []string{target}; len(queue) > 0; queue = queue[1:] {
		for _, caller := range callers[queue[0]] {
			if _, seen := distances[caller]; !seen {
				distances[caller] = distances[queue[0]] + 1
				queue = append(queue, caller)
			}
		}
	}
	return distances
}
