// Package table reads text in which each line is a row of named columns, separated by spaces or as CSV.
package table

import (
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Mapper turns out.Row into a record or a skip. If the row has a fault it does neither.
type Mapper interface {
	Map(out *format.Batch)
}

// Schema finds its columns in a layout. It returns nil if essential ones are missing.
type Schema func(layout *Layout) Mapper

// Layout is an order of columns, bound to a schema.
type Layout struct {
	// Names are as the input spells them.
	Names []string
	// Shortcut, which a schema may set, is tried first on lines that are separated by spaces.
	// It keeps the very record that the mapper would, or does nothing and returns false.
	Shortcut func(line []byte, out *format.Batch) bool

	plain    []string
	used     []row.Column
	keywords []row.Column
	mapper   Mapper
}

// Bind returns the layout of the named columns, or nil if the schema cannot read them.
func (s Schema) Bind(names []string) *Layout {
	if len(names) > row.MaxCells {
		return nil
	}
	layout := &Layout{Names: names}
	for _, name := range names {
		layout.plain = append(layout.plain, string(row.AppendName(nil, []byte(name))))
	}
	if layout.mapper = s(layout); layout.mapper == nil {
		return nil
	}
	return layout
}

// Find returns the column with the first of the names that is present, or 0. Names are spelled as by row.AppendName.
func (l *Layout) Find(names ...string) row.Column {
	for _, name := range names {
		if c := row.Column(slices.Index(l.plain, name) + 1); c != 0 {
			l.used = append(l.used, c)
			return c
		}
	}
	return 0
}

// FindKeyword is Find for a column in which a value that is cut short is never valid.
func (l *Layout) FindKeyword(names ...string) row.Column {
	c := l.Find(names...)
	l.keywords = append(l.keywords, c)
	return c
}

// Uses reports whether the schema reads a column.
func (l *Layout) Uses(c row.Column) bool { return slices.Contains(l.used, c) }

// Emit turns out.Row into a record or a skip.
func (l *Layout) Emit(out *format.Batch) {
	l.mapper.Map(out)
	if out.Row.Failed() {
		out.Malformed(out.Row.Fault(l.Names))
	}
}

// hidesCut reports whether the row would read differently, and still be valid, if its last cell were cut short.
func (l *Layout) hidesCut(r *row.Row) bool {
	last := row.Column(len(l.Names))
	return l.Uses(last) && (r.Empty(last) || !slices.Contains(l.keywords, last))
}
