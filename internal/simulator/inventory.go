package simulator

import (
	"encoding/csv"
	"io"
	"strings"
	"time"
)

// column is a column of the inventory. Its value is for one of a node's hosts.
type column struct {
	name  string
	value func(n *node, host int) string
}

func commonColumns() []column {
	return []column{
		{"service", func(n *node, _ int) string { return n.name }},
		{"kind", func(n *node, _ int) string { return n.kind }},
		{"from", func(n *node, _ int) string { return timeCell(n.from) }},
		{"until", func(n *node, _ int) string { return timeCell(n.until) }},
		{"routes", func(n *node, _ int) string { return strings.Join(n.routes, " ") }},
		{"owner", func(n *node, _ int) string { return n.owner }},
		{"tier", func(n *node, _ int) string { return n.tier }},
		{"domain", func(n *node, _ int) string { return n.domain }},
	}
}

func timeCell(unix int64) string {
	if unix == 0 {
		return ""
	}
	return time.Unix(unix, 0).UTC().Format(time.RFC3339)
}

// writeInventory writes a row for each address.
func (w *network) writeInventory(out io.Writer, extra ...column) error {
	columns := append(commonColumns(), extra...)
	row := func(address string, cell func(column) string) []string {
		cells := []string{address}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		return cells
	}
	rows := [][]string{row("address", func(c column) string { return c.name })}
	for _, n := range w.nodes {
		for i, h := range n.hosts {
			cell := func(c column) string { return c.value(n, i) }
			rows = append(rows, row(h.v4, cell))
			if n.dualStack {
				rows = append(rows, row(h.v6, cell))
			}
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}
