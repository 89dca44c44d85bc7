package render

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// maxPadding keeps one very long cell from widening every row. The cell itself is never cut.
const maxPadding = 64

// Column is a column of a Table.
type Column struct {
	Title string
	// Right aligns the cells as numbers.
	Right bool
	// Optional leaves the column out when all its cells are empty.
	Optional bool
}

// Table aligns text for a terminal.
type Table struct {
	columns []Column
	rows    [][]string
}

// NewTable starts a table with no rows.
func NewTable(columns ...Column) *Table { return &Table{columns: columns} }

// Add appends a row, made safe by Text. Missing cells are empty, and those beyond the last column are dropped.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.columns))
	for i := range min(len(cells), len(row)) {
		row[i] = Text(cells[i])
	}
	t.rows = append(t.rows, row)
}

// Write prints the titles and the rows.
func (t *Table) Write(w io.Writer) error {
	return buffered(w, t, func(p printer, t *Table) { t.print(p) })
}

// Tables writes each table after an empty line.
func Tables(w io.Writer, tables ...*Table) error {
	return buffered(w, tables, func(p printer, tables []*Table) {
		for _, table := range tables {
			p.print("\n")
			table.print(p)
		}
	})
}

// writeOr writes a sentence in place of a table with no rows.
func (t *Table) writeOr(w io.Writer, empty string) error {
	if len(t.rows) > 0 {
		return t.Write(w)
	}
	_, err := io.WriteString(w, Text(empty)+"\n")
	return err
}

func (t *Table) print(p printer) {
	titles := make([]string, len(t.columns))
	widths := make([]int, len(t.columns))
	for i, column := range t.columns {
		for _, row := range t.rows {
			widths[i] = max(widths[i], min(width(row[i]), maxPadding))
		}
		if widths[i] > 0 || !column.Optional {
			titles[i] = Text(column.Title)
			widths[i] = max(widths[i], width(titles[i]), 1)
		}
	}
	t.printRow(p, titles, widths)
	for _, row := range t.rows {
		t.printRow(p, row, widths)
	}
}

func (t *Table) printRow(p printer, row []string, widths []int) {
	owed := 0 // spaces are written only before text, so no line ends in them
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		padding := max(0, widths[i]-width(cell))
		if t.columns[i].Right {
			owed += padding
			padding = 0
		}
		if cell != "" {
			p.print(strings.Repeat(" ", owed))
			p.print(cell)
			owed = 0
		}
		owed += padding + 2
	}
	p.print("\n")
}

// width is in terminal cells.
func width(text string) int {
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return uniseg.StringWidth(text)
	}
	return len(text)
}
