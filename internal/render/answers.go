package render

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// BlastRadius writes the tallies, and then every affected node.
func BlastRadius(w io.Writer, radius *servicemap.BlastRadius) error {
	return buffered(w, radius, writeBlastRadius)
}

func writeBlastRadius(p printer, radius *servicemap.BlastRadius) {
	p.printf("If %s fails: %s affected", Text(radius.Service), counted(uint64(radius.Total), "node"))
	if radius.Possible > 0 {
		p.printf(", %s of them only possibly", number(radius.Possible))
	}
	if radius.Traced != nil && radius.Total > 0 {
		p.printf(", %s on traced paths", number(*radius.Traced))
	}
	if radius.Async > 0 {
		p.printf(", %s only through asynchronous calls", number(radius.Async))
	}
	p.print(".\n")
	writeDependence(p, radius)
	if radius.Total == 0 {
		return
	}
	writeTallies(p, "DISTANCE", radius.ByDistance)
	writeTallies(p, "TIER", radius.ByTier)
	writeTallies(p, "OWNER", radius.ByOwner)
	writeTallies(p, "GROUP", radius.ByGroup)
	table := NewTable(Column{Title: "AFFECTED"}, Column{Title: "DISTANCE", Right: true}, Column{Title: "TIER", Optional: true},
		Column{Title: "OWNER", Optional: true}, Column{Title: "CERTAINTY", Optional: true},
		Column{Title: "TRACED", Optional: true}, Column{Title: "ASYNC", Optional: true},
		Column{Title: "DEPENDENCE", Optional: true}, Column{Title: "EVIDENCE", Optional: true}, Column{Title: "EXAMPLE PATH"})
	for _, node := range radius.Affected {
		table.Add(node.ID, number(node.Distance), commas(node.Tiers), commas(node.Owners), certainty(node.Possible),
			wordIf(node.Traced, "traced"), wordIf(node.Async, "async"), wordIf(node.Evidence != nil, string(node.Dependence)), evidenceCell(node.Evidence), arrows(node.Path))
	}
	p.print("\n")
	table.print(p)
}

func writeDependence(p printer, radius *servicemap.BlastRadius) {
	switch judged := radius.Hard + radius.Survived; {
	case judged > 0:
		p.printf("By traced failures: %s hard, %s survived, %s unknown.\n", number(radius.Hard), number(radius.Survived), number(radius.Total-judged))
	case radius.Traced != nil && radius.Total > 0:
		p.print("Traces do not tell which of them would survive it; a longer range may hold more failures.\n")
	}
}

func evidenceCell(failed *servicemap.FailedCalls) string {
	if failed == nil {
		return ""
	}
	return arrows([]string{failed.Source, failed.Target}) + ": " + Count(failed.Fatal) + " fatal, " + Count(failed.Survived) + " survived"
}

func writeTallies(p printer, title string, tallies []servicemap.Tally) {
	if len(tallies) == 0 || len(tallies) == 1 && tallies[0].Value == "" {
		return
	}
	table := NewTable(Column{Title: title}, Column{Title: "NODES", Right: true}, Column{Title: "POSSIBLE", Right: true, Optional: true}, Column{Title: "EXAMPLE PATH"})
	for _, tally := range tallies {
		var possible string
		if tally.Possible > 0 {
			possible = number(tally.Possible)
		}
		table.Add(orNone(tally.Value), number(tally.Total), possible, arrows(tally.Path))
	}
	p.print("\n")
	table.print(p)
}

// Paths writes a row for each path.
func Paths(w io.Writer, paths *servicemap.Paths) error {
	table := NewTable(Column{Title: "CALLS", Right: true}, Column{Title: "CERTAINTY", Optional: true}, Column{Title: "PATH"})
	for _, path := range paths.Paths {
		table.Add(number(len(path.Nodes)-1), certainty(path.Possible), arrows(path.Nodes))
	}
	return table.writeOr(w, "No path.")
}

// Cycles writes a row for each cycle.
func Cycles(w io.Writer, cycles *servicemap.Cycles) error {
	table := NewTable(Column{Title: "SIZE", Right: true}, Column{Title: "CERTAINTY", Optional: true}, Column{Title: "EXAMPLE"}, Column{Title: "NODES"})
	for _, cycle := range cycles.Cycles {
		table.Add(number(len(cycle.Nodes)), certainty(cycle.Possible), arrows(cycle.Example), shortList(cycle.Nodes, 10))
	}
	return table.writeOr(w, "No cycles.")
}

// TierInversions writes each edge with the tiers of its ends.
func TierInversions(w io.Writer, m *servicemap.Map) error {
	nodes := nodesByID(m)
	table := NewTable(Column{Title: "CALLER"}, Column{Title: "TIER"}, Column{Title: "CALLEE"}, Column{Title: "TIER"},
		Column{Title: "BYTES", Right: true, Optional: true}, Column{Title: "CALLEE OWNER", Optional: true}, Column{Title: "CERTAINTY", Optional: true})
	for _, edge := range m.Edges {
		caller := nodes[edge.Source].Properties
		callee := nodes[edge.Target].Properties
		table.Add(edge.Source, commas(caller["tier"]), edge.Target, commas(callee["tier"]), volumeOf(&edge), commas(callee["owner"]), certainty(edge.Inferred))
	}
	return table.writeOr(w, "No node depends on a less critical tier.")
}

// Denied writes the blocked attempts alone.
func Denied(w io.Writer, m *servicemap.Map) error {
	return deniedTable(m.Denied).writeOr(w, "No blocked attempts.")
}

// Matches writes a row for each node that a search found.
func Matches(w io.Writer, matches *servicemap.Matches) error {
	table := NewTable(Column{Title: "NODE"}, Column{Title: "KIND"}, Column{Title: "MATCHED"}, Column{Title: "PROPERTIES", Optional: true})
	for _, match := range matches.Matches {
		var properties []string
		for _, name := range slices.Sorted(maps.Keys(match.Properties)) {
			properties = append(properties, name+"="+strings.Join(match.Properties[name], ","))
		}
		table.Add(match.ID, match.Kind, match.Matched, strings.Join(properties, " "))
	}
	if len(matches.Suggestions) > 0 {
		return table.writeOr(w, "Nothing matches. Did you mean "+commas(matches.Suggestions)+"?")
	}
	return table.writeOr(w, "Nothing matches.")
}

// Properties writes a row for each property.
func Properties(w io.Writer, list *servicemap.PropertyList) error {
	table := NewTable(Column{Title: "PROPERTY"}, Column{Title: "NODES", Right: true}, Column{Title: "VALUES", Right: true}, Column{Title: "COMMONEST"})
	for _, property := range list.Properties {
		var values []string
		for _, use := range property.Values[:min(len(property.Values), 5)] {
			values = append(values, use.Value+" ("+number(use.Nodes)+")")
		}
		table.Add(property.Name, number(property.Nodes), number(property.Distinct), commas(values))
	}
	return table.writeOr(w, "No node has properties.")
}

func number(n int) string { return Count(uint64(n)) }

func commas(items []string) string { return strings.Join(items, ", ") }

func arrows(path []string) string { return strings.Join(path, " -> ") }

func orNone(text string) string { return cmp.Or(text, "(none)") }

func certainty(possible bool) string { return wordIf(possible, "possible") }

func times(ratio float64) string { return "x" + strconv.FormatFloat(ratio, 'f', 2, 64) }
