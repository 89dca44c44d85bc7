package render

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// callTitles holds, for each of servicemap.CallBlocks, the title of its requests and the start of its other titles.
var callTitles = [...]struct{ requests, prefix string }{{"IPC REQUESTS", "IPC "}, {"TRACED", "TRACED "}}

// callColumns show the blocks of the call layers, where any row has them.
func callColumns() (columns []Column) {
	for _, titles := range callTitles {
		columns = append(columns, figure(titles.requests))
		for _, counter := range servicemap.FailureCounters {
			columns = append(columns, figure(titles.prefix+strings.ToUpper(counter.Name)))
		}
	}
	return append(columns, figure("P50"), figure("P99"))
}

// figure is a column of numbers that only some tables have.
func figure(title string) Column { return Column{Title: title, Right: true, Optional: true} }

// callCells leaves the median out, to keep a map's table narrow.
func callCells(blocks servicemap.CallBlocks) []string {
	cells := callCellsWithMedian(blocks)
	cells[len(cells)-2] = ""
	return cells
}

func callCellsWithMedian(blocks servicemap.CallBlocks) []string {
	each := 1 + len(servicemap.FailureCounters)
	cells := make([]string, len(blocks)*each, len(blocks)*each+2)
	for i, seen := range blocks {
		if seen == nil {
			continue
		}
		cells[i*each] = requestsCell(seen)
		for n, counter := range servicemap.FailureCounters {
			cells[i*each+1+n] = failuresCell(counter, seen)
		}
	}
	if latency := blocks.Latency(); latency != nil {
		return append(cells, milliseconds(latency.P50), milliseconds(latency.P99))
	}
	return append(cells, "", "")
}

func requestsCell(seen *servicemap.Calls) string {
	cell := Count(seen.Requests)
	if seen.Requests == 0 && seen.Connections > 0 {
		cell = counted(seen.Connections, "connection")
	}
	return cell + plusMinus(seen.UncertainRequests)
}

// plusMinus follows a count that may be off.
func plusMinus(uncertain uint64) string { return wordIf(uncertain > 0, " ±"+Count(uncertain)) }

func failuresCell(counter servicemap.FailureCounter, seen *servicemap.Calls) string {
	failures := counter.Of(seen)
	if failures == 0 {
		return ""
	}
	detail := percent(float64(failures) / float64(max(seen.Requests, 1)))
	if counter.Kinds != nil {
		if kinds := counter.Kinds(seen, Count); kinds != "" {
			detail += ": " + kinds
		}
	}
	return Count(failures) + " (" + detail + ")"
}

func milliseconds(ms float64) string {
	if ms >= 10 {
		return Count(uint64(ms+0.5)) + " ms"
	}
	return strconv.FormatFloat(ms, 'g', 2, 64) + " ms"
}

func wordIf(set bool, word string) string {
	if set {
		return word
	}
	return ""
}

// volumeOf is the edge's bytes, or else its requests.
func volumeOf(edge *servicemap.Edge) string {
	switch {
	case edge.Network != nil:
		return Bytes(edge.Network.Bytes)
	case edge.IPC != nil:
		return counted(edge.IPC.Requests, "request") + plusMinus(edge.IPC.UncertainRequests)
	case edge.Trace != nil:
		return counted(edge.Trace.Requests, "traced request") + plusMinus(edge.Trace.UncertainRequests)
	}
	return ""
}

func countersOf(layer *servicemap.LayerCoverage) (counters []string) {
	for _, name := range slices.Sorted(maps.Keys(layer.Counters)) {
		counters = append(counters, Count(layer.Counters[name])+" "+strings.ReplaceAll(name, "_", " "))
	}
	return counters
}

func writeLayers(p printer, layers []servicemap.LayerCoverage) {
	for _, layer := range layers {
		if layer.Windows > 0 {
			p.printf("  %s: %s\n", Text(layer.Layer), Text(commas(append([]string{counted(uint64(layer.Edges), "edge")}, countersOf(&layer)...))))
		}
	}
}

// Coverage writes a row for each layer, and then the edges that some layer missed.
func Coverage(w io.Writer, report *servicemap.Coverage) error {
	return buffered(w, report, writeCoverage)
}

func writeCoverage(p printer, report *servicemap.Coverage) {
	p.printf("The map has %s and %s.\n\n", counted(uint64(report.Total.Nodes), "node"), counted(uint64(report.Total.Edges), "edge"))
	layers := NewTable(Column{Title: "LAYER"}, Column{Title: "WINDOWS", Right: true}, Column{Title: "NODES", Right: true}, Column{Title: "EDGES", Right: true},
		Column{Title: "ONLY HERE", Right: true}, Column{Title: "COUNTERS", Optional: true}, Column{Title: "MISSED NODES", Optional: true})
	for _, layer := range report.Layers {
		layers.Add(layer.Layer, number(layer.Windows), number(layer.Nodes), number(layer.Edges), number(layer.OnlyHere), commas(countersOf(&layer)), shortList(layer.MissedNodes, 6))
	}
	layers.print(p)
	missed := NewTable(Column{Title: "CALLER"}, Column{Title: "CALLEE"}, Column{Title: "SEEN BY"}, Column{Title: "MISSED BY"})
	for _, edge := range report.Missed {
		missed.Add(edge.Source, edge.Target, commas(edge.SeenBy), commas(edge.MissedBy))
	}
	p.print("\n")
	_ = missed.writeOr(p, "No layer with data missed an edge.") // the printer keeps the error
}

// Unhealthy names the deepest unhealthy dependency, and then lists them all.
func Unhealthy(w io.Writer, answer *servicemap.UnhealthyDependencies) error {
	return buffered(w, answer, writeUnhealthy)
}

func writeUnhealthy(p printer, answer *servicemap.UnhealthyDependencies) {
	if answer.Deepest == nil {
		p.printf("No dependency of %s is known to be unhealthy.\n", Text(answer.Service))
	} else {
		p.printf("The deepest unhealthy dependency of %s is %s.\n\n", Text(answer.Service), Text(answer.Deepest.ID))
		unhealthyTable(answer.Unhealthy).print(p)
	}
	if answer.Unjudged > 0 {
		p.printf("\nNothing is known of the health of %s of its %s dependencies.\n", number(answer.Unjudged), number(answer.Dependencies))
	}
}

func unhealthyTable(nodes []servicemap.UnhealthyNode) *Table {
	table := NewTable(Column{Title: "UNHEALTHY"}, Column{Title: "LIKELY"}, Column{Title: "ERRORS", Right: true, Optional: true},
		Column{Title: "REQUESTS", Right: true, Optional: true}, Column{Title: "HEALTH", Optional: true}, Column{Title: "OWNER", Optional: true},
		Column{Title: "CERTAINTY", Optional: true}, Column{Title: "PATH"}, Column{Title: "WHAT", Optional: true})
	for _, node := range nodes {
		role := "symptom"
		what := ""
		if node.Trouble != nil {
			what = node.Trouble.Summary + " Since " + since(node.Trouble) + "."
		}
		rate := ""
		requests := ""
		if node.Cause {
			role = "cause"
		}
		if health := node.CallHealth; health != nil {
			rate = percent(health.ErrorRate)
			requests = Count(health.Requests) + plusMinus(health.UncertainRequests)
		}
		table.Add(node.ID, role, rate, requests, commas(node.Properties["health"]), commas(node.Properties["owner"]),
			certainty(node.Possible), arrows(node.Path), what)
	}
	return table
}
