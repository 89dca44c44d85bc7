package render

import (
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// Diff writes a row for each edge that came, went or changed, and then the changed properties.
func Diff(w io.Writer, diff *servicemap.Diff) error { return buffered(w, diff, writeDiff) }

func writeDiff(p printer, diff *servicemap.Diff) {
	p.printf("Before: %s to %s\nAfter:  %s to %s\n\n", Time(diff.BeforeFrom), Time(diff.BeforeTo), Time(diff.From), Time(diff.To))
	table := NewTable(Column{Title: "CHANGE"}, Column{Title: "CALLER"}, Column{Title: "CALLEE"}, Column{Title: "PORTS"},
		Column{Title: "BEFORE", Right: true}, Column{Title: "AFTER", Right: true}, Column{Title: "RATE", Right: true, Optional: true},
		Column{Title: "ERRORS", Optional: true}, Column{Title: "LATENCY", Optional: true}, Column{Title: "CERTAINTY", Optional: true})
	for _, edge := range diff.Added {
		table.Add("added", edge.Source, edge.Target, Ports(edge.Ports), "", volumeOf(&edge), "", failingOf(&edge), "", certainty(edge.Inferred))
	}
	for _, edge := range diff.Removed {
		table.Add("removed", edge.Source, edge.Target, Ports(edge.Ports), volumeOf(&edge), "", "", failingOf(&edge), "", certainty(edge.Inferred))
	}
	for _, c := range diff.Changed {
		table.Add(commas(c.Changes), c.Source, c.Target, Ports(c.After.Ports), volumeOf(&c.Before), volumeOf(&c.After),
			times(c.Ratio), errorShift(&c), latencyShift(c.Latency), certainty(c.After.Inferred))
	}
	_ = table.writeOr(p, "No edge changed.") // the printer keeps the error
	writeNodeChanges(p, "NODE", diff.ChangedNodes, func(c servicemap.NodeChange) string { return c.ID })
	if diff.Inconclusive {
		p.print("\nInconclusive: data is missing, so an edge may only seem to have come or gone.\n")
	}
}

// failingOf gives the errors of an edge that only one range has.
func failingOf(edge *servicemap.Edge) string {
	if _, failing := edge.Calls().Failing(); failing != nil {
		return errorRate(failing)
	}
	return ""
}

func errorShift(c *servicemap.EdgeChange) string {
	switch {
	case c.ErrorRate == nil:
		return ""
	case c.ErrorRate.Layer == calls.Trace.String():
		return errorRate(c.Before.Trace) + " -> " + errorRate(c.After.Trace)
	}
	return errorRate(c.Before.IPC) + " -> " + errorRate(c.After.IPC)
}

func errorRate(seen *servicemap.Calls) string {
	kinds := seen.ErrorKinds(Count)
	return percent(seen.ErrorRate()) + wordIf(kinds != "", " ("+kinds+")")
}

func latencyShift(shift *servicemap.Shift) string {
	if shift == nil {
		return ""
	}
	return shift.Quantile + " " + milliseconds(shift.Before) + " -> " + milliseconds(shift.After)
}

func writeNodeChanges(p printer, title string, changes []servicemap.NodeChange, label func(servicemap.NodeChange) string) {
	if len(changes) == 0 {
		return
	}
	table := NewTable(Column{Title: title}, Column{Title: "PROPERTY"}, Column{Title: "BEFORE"}, Column{Title: "AFTER"})
	for _, node := range changes {
		for _, change := range node.Changes {
			table.Add(label(node), change.Name, orNone(commas(change.Before)), orNone(commas(change.After)))
		}
	}
	p.print("\n")
	table.print(p)
}

// History writes when an edge was seen, and a row for each window with traffic.
func History(w io.Writer, history *servicemap.History) error {
	return buffered(w, history, writeHistory)
}

func writeHistory(p printer, h *servicemap.History) {
	p.printf("%s -> %s, from %s to %s\n", Text(h.Source), Text(h.Target), Time(h.From), Time(h.To))
	if h.FirstSeen == nil || h.LastSeen == nil {
		p.print("Not seen in this range; --from -90d looks further back.\n")
		return
	}
	p.printf("First seen in this range %s, last seen %s\n\n", Time(*h.FirstSeen), Time(*h.LastSeen))
	table := NewTable(append([]Column{
		{Title: "WINDOW"}, {Title: "BYTES", Right: true, Optional: true}, {Title: "PACKETS", Right: true, Optional: true},
	}, callColumns()...)...)
	for _, point := range h.Points {
		table.Add(slices.Concat([]string{Time(point.Time)}, trafficCells(point.Network), callCellsWithMedian(point.Calls()))...)
	}
	table.print(p)
}

// Service writes a node's details, and the changes to its properties.
func Service(w io.Writer, service *servicemap.Service) error {
	return buffered(w, service, writeService)
}

func writeService(p printer, s *servicemap.Service) {
	table := NewTable(Column{Title: s.Node.ID}, Column{Title: s.Node.Kind})
	table.Add("callers", number(s.Callers))
	table.Add("dependencies", number(s.Dependencies))
	table.Add("called on ports", orNone(Ports(s.Ports)))
	if health := s.Node.CallHealth; health != nil {
		requests := Count(health.Requests) + plusMinus(health.UncertainRequests)
		table.Add("requests", requests+" in the "+health.Layer+" layer, "+percent(health.ErrorRate)+" failed")
	}
	if len(s.Aliases) > 0 {
		table.Add("aliases", commas(s.Aliases))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Node.Properties)) {
		table.Add(name, commas(s.Node.Properties[name]))
	}
	table.print(p)
	writeNodeChanges(p, "CHANGED", s.History, func(c servicemap.NodeChange) string { return Time(c.Time) })
}

// Explanation writes the findings, then the endpoints, who logged what, then the physical hops.
func Explanation(w io.Writer, x *servicemap.Explanation) error {
	return buffered(w, x, writeExplanation)
}

func writeExplanation(p printer, x *servicemap.Explanation) {
	for _, line := range x.Summary {
		p.printf("%s\n", Text(line))
	}
	writeEndpoints(p, x.Edge.Calls())
	if len(x.Links) > 0 {
		p.print("\n")
		linkTable(x.Links).print(p)
	}
	writeFits(p, x)
	if x.Edge != nil && len(x.Edge.Via) > 0 && len(x.Hops) > 0 {
		p.print("\nPhysical hops, with all their traffic\n")
		edgeTable(&servicemap.Map{Edges: x.Hops}, calleeEnd).print(p)
	}
}

func linkTable(links []servicemap.Link) *Table {
	table := NewTable(Column{Title: "PORT"}, Column{Title: "VIA", Optional: true}, Column{Title: "ZONES", Optional: true},
		Column{Title: "EVIDENCE"}, Column{Title: "DIRECTION"}, Column{Title: "COUNTED", Right: true}, Column{Title: "LOGGED BY"})
	for _, link := range links {
		var zones string
		if link.SourceZone+link.TargetZone != "" {
			zones = arrows([]string{orNone(link.SourceZone), orNone(link.TargetZone)})
		}
		var logged []string
		for _, seen := range link.Logged {
			logged = append(logged, seen.Observer+" "+Bytes(seen.Bytes))
		}
		table.Add(strconv.Itoa(link.Port), commas(link.Via), zones, link.Evidence.Rule, link.Direction.Rule, Bytes(link.Counted.Bytes), commas(logged))
	}
	return table
}
