package table

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Spaces is the separator that stands for any run of white space.
const Spaces = ' '

// separatorOf returns the commonest CSV separator in a line, or Spaces if it has none.
func separatorOf(line []byte) byte {
	separator := byte(Spaces)
	most := 0
	for _, candidate := range []byte(",;\t|") {
		if count := bytes.Count(line, []byte{candidate}); count > most {
			separator = candidate
			most = count
		}
	}
	return separator
}

func split(r *row.Row, line []byte, separator byte, expected int) int {
	if separator == Spaces {
		return r.SplitSpaces(line, expected)
	}
	if separator == '\t' && plainTabs(line, expected) && r.SplitSpaces(line, expected) == expected {
		return expected
	}
	return r.SplitCSV(line, separator)
}

// plainTabs reports whether the cells of a line need no unquoting and hold no spaces.
func plainTabs(line []byte, cells int) bool {
	return bytes.Count(line, []byte{'\t'}) == cells-1 && bytes.IndexByte(line, ' ') < 0 && bytes.IndexByte(line, '"') < 0
}

// header returns the parser for the lines below a header, or nil if the line is not one.
func (f *Format) header(line []byte) *Parser {
	if len(line) > row.MaxSize {
		return nil
	}
	separator := separatorOf(line)
	if f.isComment(line) {
		mark, rest, _ := bytes.Cut(line, []byte{separator})
		line = rest
		if string(bytes.Trim(mark, `" `)) != "#fields" {
			return nil
		}
	}
	var names []string
	for cell := range cellsOf(line, separator) {
		name := bytes.Trim(cell, `" `)
		if len(names) > row.MaxCells || len(name) > 0 && name[0]-'0' <= 9 || bytes.Count(name, []byte(":")) > 1 {
			return nil // a record, or a header that was appended to one
		}
		names = append(names, string(name))
	}
	if layout := f.Schema.Bind(names); layout != nil {
		return &Parser{format: f, separator: separator, layouts: []*Layout{layout}}
	}
	return nil
}

func (f *Format) isComment(line []byte) bool {
	return f.Commented && bytes.HasPrefix(bytes.TrimPrefix(line, []byte(`"`)), []byte("#"))
}

func cellsOf(line []byte, separator byte) func(func([]byte) bool) {
	if separator == Spaces {
		return bytes.FieldsSeq(line)
	}
	return bytes.SplitSeq(line, []byte{separator})
}

// lastHeader returns the last header in data and the parser for the lines below it, or nil.
func (f *Format) lastHeader(data []byte) (line []byte, parser *Parser) {
	words := []string{"rc", "RC"} // records seldom hold an r, so finding one is nearly free
	if f.HeaderWord != "" {
		words = []string{f.HeaderWord}
	}
	found := -1
	for _, word := range words {
		for at := 0; ; {
			skipped := bytes.Index(data[at:], []byte(word))
			if skipped < 0 {
				break
			}
			start := bytes.LastIndexByte(data[:at+skipped], '\n') + 1
			candidate, rest := format.NextLine(data[start:])
			if below := f.header(candidate); below != nil && start > found {
				found = start
				line = data[start : len(data)-len(rest)]
				parser = below
			}
			at = len(data) - len(rest)
		}
	}
	return line, parser
}
