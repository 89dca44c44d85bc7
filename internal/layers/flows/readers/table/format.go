package table

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Format is text with the columns of one schema.
type Format struct {
	Title  string
	Schema Schema
	// Headerless lists the layouts that lines with no header may have. They differ in their number of columns.
	Headerless []*Layout
	// Advice tells the user what to do with lines that hold addresses and fit no layout.
	Advice string
	// Commented says that lines which start with # are comments, but for a header that starts with #fields.
	Commented bool
	// HeaderWord is in every header and in few records. Without it, headers are found by their "src" or "source".
	HeaderWord string
}

// Name implements format.Format.
func (f *Format) Name() string { return f.Title }

// Records returns the parser for lines with no header.
func (f *Format) Records(separator byte) *Parser {
	return &Parser{format: f, separator: separator, layouts: f.Headerless}
}

// Recognise implements format.Format. The first header or well-formed record decides.
func (f *Format) Recognise(head []byte, scratch *format.Batch) (format.Reading, error) {
	var stray []byte // the first line that looks like a record and is not one
	for rest := head; len(rest) > 0; {
		var line []byte
		line, rest = format.NextLine(rest)
		if parser := f.header(line); parser != nil {
			reading := format.Reading{Parser: parser, LineBased: true}
			if stray == nil { // otherwise what stands above is no title, and must be accounted for
				reading.Preamble = len(head) - len(rest)
			}
			return reading, nil
		}
		if parser := f.headerless(line, scratch); parser != nil {
			return format.Reading{Parser: parser, LineBased: true, Bare: true}, nil
		}
		if stray == nil && holdsAddresses(line) {
			stray = line
		}
	}
	if stray == nil || f.Headerless == nil {
		return format.Reading{}, format.ErrUnknown
	}
	if split(&scratch.Row, stray[:min(len(stray), row.MaxSize)], separatorOf(stray), 0) > row.MaxCells {
		return format.Reading{}, fmt.Errorf("%w: its records have more than %d fields", format.ErrUnknown, row.MaxCells)
	}
	fault, _ := scratch.Try(f.Records(separatorOf(stray)), stray)
	return format.Reading{}, fmt.Errorf("%w: %s (%s)", format.ErrUnknown, f.Advice, fault)
}

// headerless returns the parser for lines like this one, or nil if it is not a well-formed record.
func (f *Format) headerless(line []byte, scratch *format.Batch) *Parser {
	if f.Headerless == nil {
		return nil
	}
	parser := f.Records(separatorOf(line))
	layout, _ := parser.split(line, &scratch.Row)
	if layout == nil {
		return nil
	}
	if _, ok := scratch.Try(parser, line); !ok {
		return nil
	}
	if layout != f.Headerless[0] {
		parser.layouts = slices.Concat([]*Layout{layout}, f.Headerless)
	}
	return parser
}

// holdsAddresses reports whether a line has two addresses among its words, as a record does and a title does not.
// JSON does not count.
func holdsAddresses(line []byte) bool {
	found := 0
	for word := range bytes.FieldsFuncSeq(line[:min(len(line), row.MaxSize)], func(char rune) bool {
		return strings.ContainsRune(" \t,;|\"", char)
	}) {
		if _, err := netip.ParseAddr(string(word)); err == nil {
			found++
		}
	}
	return found >= 2 && !bytes.Contains(line, []byte(`":`))
}
