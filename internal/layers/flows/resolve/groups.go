package resolve

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// ActiveWindows lists the windows of the period in or next to which the junctions had a hop.
func ActiveWindows(p topology.Period, junctions []*Junction) []topology.Window {
	var all Activity
	for _, j := range junctions {
		for _, legs := range j.Legs {
			for _, active := range legs {
				all.Union(active)
			}
		}
	}
	all = all.near()
	var windows []topology.Window
	for w := range p.Range().Windows() {
		if all.has(w - p.Horizon().From) {
			windows = append(windows, w)
		}
	}
	return windows
}
