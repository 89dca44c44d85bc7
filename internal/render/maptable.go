package render

import (
	"io"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// edgeEnd is the end of each edge whose kind, owner and tier a table gives.
type edgeEnd string

const callerEnd, calleeEnd edgeEnd = "CALLER", "CALLEE"

// Callers writes the map of a service's callers, with their owners where other maps have the callees'.
func Callers(w io.Writer, m *servicemap.Map) error { return buffered(w, m, callerEnd.writeTable) }

func (end edgeEnd) writeTable(p printer, m *servicemap.Map) {
	if len(m.Edges) == 0 {
		p.print("No calls between services.\n")
	} else {
		edgeTable(m, end).print(p)
	}
	if len(m.Denied) > 0 {
		p.print("\nDenied\n")
		deniedTable(m.Denied).print(p)
	}
}

func nodesByID(m *servicemap.Map) map[string]servicemap.Node {
	nodes := make(map[string]servicemap.Node, len(m.Nodes))
	for _, node := range m.Nodes {
		nodes[node.ID] = node
	}
	return nodes
}

func edgeTable(m *servicemap.Map, end edgeEnd) *Table {
	nodes := nodesByID(m)
	table := NewTable(slices.Concat([]Column{
		{Title: "DISTANCE", Right: true, Optional: true},
		{Title: "CALLER"},
		{Title: "CALLEE"},
		{Title: "PORTS"},
		{Title: "BYTES", Right: true, Optional: true},
		{Title: "PACKETS", Right: true, Optional: true},
	}, callColumns(), []Column{
		{Title: "ASYNC", Optional: true},
		{Title: "VIA", Optional: true},
		{Title: "INFERRED", Optional: true},
		{Title: "UNCERTAIN", Optional: true},
		{Title: string(end) + " KIND", Optional: true},
		{Title: string(end) + " OWNER", Optional: true},
		{Title: string(end) + " TIER", Optional: true},
	})...)
	for _, edge := range m.Edges {
		var distance, inferred string
		if edge.Inferred {
			inferred = percent(edge.Confidence) + " confidence"
		}
		caller := nodes[edge.Source]
		callee := nodes[edge.Target]
		described := callee
		if end == callerEnd {
			described = caller
		}
		if caller.Distance+callee.Distance > 0 {
			distance = number(max(caller.Distance, callee.Distance))
		}
		table.Add(slices.Concat([]string{distance, edge.Source, edge.Target, Ports(edge.Ports)}, trafficCells(edge.Network), callCells(edge.Calls()), []string{
			wordIf(edge.Calls().Async(), "async"), shortList(edge.Via, 4), inferred, commas(uncertainties(&edge)),
			notableKind(described), shortList(described.Properties["owner"], 3), shortList(described.Properties["tier"], 3),
		})...)
	}
	return table
}

// uncertainties spells each of an edge's as "counts:routers_overlap".
func uncertainties(edge *servicemap.Edge) (all []string) {
	for _, doubt := range edge.Uncertain {
		all = append(all, doubt.About+":"+doubt.Reason)
	}
	return all
}

// notableKind is empty where the node's name says as much.
func notableKind(node servicemap.Node) string {
	switch node.Kind {
	case topology.Service.String(), topology.Address.String(), topology.Internet.String(), servicemap.GroupKind:
		return ""
	}
	return node.Kind
}

func deniedTable(denied []servicemap.Denial) *Table {
	columns := []Column{{Title: "CALLER"}, {Title: "CALLEE"}, {Title: "PORTS"}, {Title: "ATTEMPTS", Right: true}}
	if slices.ContainsFunc(denied, func(d servicemap.Denial) bool { return d.TimedOut > 0 }) {
		columns = append(columns, Column{Title: "REFUSED", Right: true}, Column{Title: "TIMED OUT", Right: true})
	}
	table := NewTable(columns...)
	for _, denial := range denied {
		cells := []string{
			denial.Source, denial.Target, Ports(denial.Ports),
			Count(denial.Attempts), Count(denial.Attempts - denial.TimedOut), Count(denial.TimedOut),
		}
		table.Add(cells[:len(columns)]...)
	}
	return table
}
