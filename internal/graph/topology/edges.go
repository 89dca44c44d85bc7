package topology

import (
	"cmp"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Edge is the links from one node, or group of nodes, to another.
type Edge struct {
	Source, Target string
	Ports          []int
	Via            []string
	Counts         Counts
	// TimedOut counts those of a denied edge's attempts that got no answer.
	TimedOut uint64
	// Inferred is set when every link is inferred. Confidence is then their mean, weighted by bytes.
	Inferred   bool
	Confidence float64
	Doubts     flow.Doubts
}

// Counted is a link, the traffic that counts for it, and the nodes or groups that it is listed under.
type Counted struct {
	*Link
	Source, Target string
	Counts         Counts
}

// Edges groups counted links into edges, sorted by source and target. It reorders the links.
func Edges(edges []Edge, links []Counted) []Edge {
	slices.SortFunc(links, func(a, b Counted) int {
		if a.Source != b.Source {
			return cmp.Compare(a.Source, b.Source)
		}
		return cmp.Compare(a.Target, b.Target)
	})
	for pair := range Runs(links, func(a, b Counted) bool { return a.Target == b.Target && a.Source == b.Source }) {
		edges = append(edges, mergeLinks(pair))
	}
	return edges
}

func mergeLinks(links []Counted) Edge {
	edge := Edge{Source: links[0].Source, Target: links[0].Target, Ports: []int{}, Via: []string{}, Inferred: true, Confidence: 1}
	// Whole numbers, so that the order of the links cannot change the rounding.
	var weighted float64
	var best uint64
	var paths []Path
	for _, link := range links {
		edge.Counts.Add(link.Counts)
		if link.Basis == TimedOut {
			edge.TimedOut += link.Counts.Packets
		}
		edge.Doubts |= link.Doubts
		if link.Port != 0 {
			edge.Ports = append(edge.Ports, int(link.Port))
		}
		if link.Via != "" {
			paths = append(paths, link.Via)
		}
		edge.Inferred = edge.Inferred && link.Inferred()
		percent := uint64(link.Confidence()*100 + 0.5)
		weighted += float64(link.Counts.Bytes) * float64(percent)
		best = max(best, percent)
	}
	slices.Sort(edge.Ports)
	edge.Ports = slices.Compact(edge.Ports)
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		for _, name := range path.Names() {
			if !slices.Contains(edge.Via, name) {
				edge.Via = append(edge.Via, name)
			}
		}
	}
	bytes := edge.Counts.Bytes
	if edge.Inferred {
		if bytes > 0 {
			best = min(uint64(weighted/float64(bytes)+0.5), best)
		}
		edge.Confidence = float64(best) / 100
	}
	return edge
}
