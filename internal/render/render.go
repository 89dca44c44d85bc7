// Package render writes maps and other results for people and programs. Users' text stays text in every format.
package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Formats lists the formats that Map writes, the default first.
func Formats() []string { return []string{"table", "json", "csv", "dot", "mermaid"} }

// Map writes the whole map in one of Formats.
func Map(w io.Writer, format string, m *servicemap.Map) error {
	switch strings.ToLower(format) {
	case "table":
		return buffered(w, m, calleeEnd.writeTable)
	case "json":
		return writeMapJSON(w, m)
	case "csv":
		return writeCSV(w, m)
	case "dot":
		return buffered(w, m, writeDOT)
	case "mermaid":
		return buffered(w, m, writeMermaid)
	}
	return fmt.Errorf("unknown output format %q; use one of %s", format, strings.Join(Formats(), ", "))
}

// printer keeps the first error of its writer until Flush, so that single writes need no check.
type printer struct{ *bufio.Writer }

func (p printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.Writer, format, args...) }

func (p printer) print(text string) { _, _ = p.WriteString(text) }

func buffered[T any](w io.Writer, value T, write func(printer, T)) error {
	p := printer{bufio.NewWriterSize(w, 64<<10)}
	write(p, value)
	return p.Flush()
}
