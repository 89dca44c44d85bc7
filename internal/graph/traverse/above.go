package traverse

// Above returns the nodes that lead to a marked one from which no way leads back to them.
func (g Graph) Above(marked []string) map[string]bool {
	cycle := map[string]string{}
	callers := Graph{}
	for _, nodes := range g.Components() {
		for _, node := range nodes {
			cycle[node] = nodes[0]
		}
	}
	for node, callees := range g {
		for _, callee := range callees {
			callers[callee] = append(callers[callee], node)
		}
	}
	var leaving []string
	for node := range callers.reach(marked) {
		for _, caller := range callers[node] {
			if first, inCycle := cycle[node]; caller != node && (!inCycle || cycle[caller] != first) {
				leaving = append(leaving, caller)
			}
		}
	}
	return callers.reach(leaving)
}

// reach returns some nodes, and all that they lead to.
func (g Graph) reach(from []string) map[string]bool {
	reached := map[string]bool{}
	for queue := from[:len(from):len(from)]; len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, g[queue[0]]...)
		}
	}
	return reached
}
