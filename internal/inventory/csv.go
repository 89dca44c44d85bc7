package inventory

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

// headerSearchBytes bounds the titles and comments that may stand above the header.
const headerSearchBytes = 16 << 10

// header is the line of a CSV file that names the columns.
type header struct {
	columns   []column
	separator rune
	// line counts from 1, and end is the offset of the next line.
	line, end int
}

// findHeader takes the first line with a "service" column beside others, which also settles the separator.
func findHeader(text []byte) (header, bool) {
	var h header
	for line := range bytes.Lines(text) {
		if h.end > headerSearchBytes {
			break
		}
		h.line++
		h.end += len(line)
		for _, h.separator = range ",;\t|" {
			if h.columns = headerColumns(line, h.separator); h.columns != nil {
				return h, true
			}
		}
	}
	return h, false
}

func headerColumns(line []byte, separator rune) []column {
	if len(line) > headerSearchBytes || line[0] == '#' || bytes.Contains(line, []byte(": ")) { // a comment, or YAML
		return nil
	}
	cells, err := newCSVReader(line, separator).Read()
	if err != nil || len(cells) < 2 {
		return nil
	}
	columns := make([]column, len(cells))
	named := false
	for i, cell := range cells {
		columns[i] = columnNamed(cell)
		named = named || columns[i].field == serviceField
	}
	if !named {
		return nil
	}
	return columns
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.Comment = '#'
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	// Cells are trimmed later; this slow option matters only for a quote that follows a space.
	reader.TrimLeadingSpace = separator != '\t' && bytes.IndexByte(text, '"') >= 0
	return reader
}

func (b *builder) readCSV(text []byte, h header) error {
	reader := newCSVReader(text[h.end:], h.separator)
	var r row
	for {
		cells, err := reader.Read()
		if err == io.EOF {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			b.at.line = uint32(h.line + syntax.StartLine)
			return syntax.Err
		}
		line, _ := reader.FieldPos(0)
		b.at.line = uint32(h.line + line)
		if h.repeatedBy(cells) {
			continue
		}
		if err := h.fill(&r, cells); err != nil {
			return err
		}
		if err := b.add(&r); err != nil {
			return err
		}
	}
}

// repeatedBy reports whether cells are the header again, as in files that were joined.
func (h *header) repeatedBy(cells []string) bool {
	if len(cells) != len(h.columns) {
		return false
	}
	for i := len(cells) - 1; i >= 0; i-- {
		if !strings.EqualFold(strings.TrimSpace(cells[i]), h.columns[i].name) {
			return false
		}
	}
	return true
}

func (h *header) fill(r *row, cells []string) error {
	r.reset()
	for i, cell := range cells {
		if i < len(h.columns) && h.columns[i].name != "" {
			if err := r.set(h.columns[i], cell); err != nil {
				return err
			}
		} else if i > 0 && strings.TrimSpace(cell) != "" { // a first column with no name holds row numbers
			return fmt.Errorf("%s is in column %d, which has no name in the header; put quotes round a value that contains %q",
				quote(cell), i+1, h.separator)
		}
	}
	return nil
}
