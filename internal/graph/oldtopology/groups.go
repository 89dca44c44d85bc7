package oldtopology

import "slices"

// Groups splits junctions into the groups that call each other, each sorted. It leaves out those with no hop in or
// next to the period, unless they changed in it. The junctions must include all their neighbours.
func Groups(p Period, junctions []*Junction, changed map[Endpoint][]Window) [][]Endpoint {
	left := make(map[string]*Junction, len(junctions))
	for _, j := range junctions {
		left[j.Endpoint.Node()] = j
	}
	var groups [][]Endpoint
	for _, first := range junctions {
		var group []Endpoint
		var members []*Junction
		for queue := []Endpoint{first.Endpoint}; len(queue) > 0; queue = queue[1:] {
			if j := left[queue[0].Node()]; j != nil {
				delete(left, j.Endpoint.Node())
				group = append(group, j.Endpoint)
				members = append(members, j)
				queue = append(queue, j.Neighbours()...)
			}
		}
		near := func(w Window) bool { return w.Near().From.Period() == p || (w+1).Period() == p }
		if len(ActiveWindows(p, members)) > 0 || len(group) > 0 && slices.ContainsFunc(changed[first.Endpoint], near) {
			slices.Sort(group)
			groups = append(groups, group)
		}
	}
	return groups
}

// ActiveWindows lists the windows of the period in or next to which the junctions had a hop.
func ActiveWindows(p Period, junctions []*Junction) []Window {
	var all Activity
	for _, j := range junctions {
		for _, legs := range j.Legs {
			for _, active := range legs {
				all.Union(active)
			}
		}
	}
	all = all.near()
	var windows []Window
	for w := range p.Span().Windows() {
		if all.has(w - p.Horizon().From) {
			windows = append(windows, w)
		}
	}
	return windows
}
