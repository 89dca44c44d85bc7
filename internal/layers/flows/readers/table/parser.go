package table

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Parser reads the lines below a header, or lines with no header.
type Parser struct {
	format    *Format
	separator byte
	// layouts differ in their number of columns. The first is the likeliest.
	layouts []*Layout
}

// Cut implements format.Parser.
func (p *Parser) Cut(data []byte, last bool) (format.Piece, error) {
	piece := format.CutLines(data, last, p)
	if last {
		return piece, nil
	}
	if _, next := p.format.lastHeader(data[:piece.Size]); next != nil {
		piece.Next = next
	}
	return piece, nil
}

// LastHeader returns the last header line in data, with its line ending, or nil.
func (p *Parser) LastHeader(data []byte) []byte {
	line, _ := p.format.lastHeader(data)
	return line
}

// Parse implements format.Parser.
func (p *Parser) Parse(piece []byte, out *format.Batch) {
	unfinished := out.MayBeCut && len(piece) > 0 && bytes.IndexByte([]byte("\r\n\""), piece[len(piece)-1]) < 0
	for len(piece) > 0 {
		var line []byte
		line, piece = format.NextLine(piece)
		out.Line++
		if shortcut := p.layouts[0].Shortcut; shortcut != nil && p.separator == Spaces && shortcut(line, out) {
			continue
		}
		if p.format.isComment(line) {
			p = cmp.Or(p.format.header(line), p)
			continue
		}
		layout, cells := p.split(line, &out.Row)
		if layout != nil && unfinished && len(piece) == 0 && layout.hidesCut(&out.Row) && p.format.header(line) == nil {
			out.Malformed(layout.Names[len(layout.Names)-1] + " may be cut short: end the last line with a newline if it is whole")
			return
		}
		if layout != nil {
			layout.mapper.Map(out)
			if !out.Row.Failed() {
				continue
			}
		}
		p = p.notRecord(line, layout, cells, out)
	}
}

// ParseRecord reads a line that must be a record.
func (p *Parser) ParseRecord(line []byte, out *format.Batch) {
	layout, cells := p.split(line, &out.Row)
	if layout == nil {
		out.Malformed(p.misfit(line, cells))
		return
	}
	layout.Emit(out)
}

// split returns the layout that fits the line, or nil, and the number of cells.
func (p *Parser) split(line []byte, r *row.Row) (*Layout, int) {
	if len(line) > row.MaxSize {
		return nil, 0
	}
	expected := len(p.layouts[0].Names)
	cells := split(r, line, p.separator, expected)
	for cells > expected && cells <= row.MaxCells && r.Empty(row.Column(cells)) {
		cells--
	}
	for _, layout := range p.layouts {
		if cells == len(layout.Names) {
			return layout, cells
		}
	}
	return nil, cells
}

// notRecord deals with a blank line, a header or a malformed line, and returns the parser for the next line.
func (p *Parser) notRecord(line []byte, layout *Layout, cells int, out *format.Batch) *Parser {
	if len(line) <= row.MaxSize && blank(line) {
		return p
	}
	if next := p.format.header(line); next != nil {
		return next
	}
	if layout != nil {
		out.Malformed(out.Row.Fault(layout.Names))
	} else {
		out.Malformed(p.misfit(line, cells))
	}
	return p
}

func blank(line []byte) bool { return len(bytes.TrimLeft(line, " \t\r,;|\"\x1a")) == 0 }

func (p *Parser) misfit(line []byte, cells int) string {
	switch {
	case len(line) > row.MaxSize:
		return format.LineTooLong
	case cells < 0:
		return "unbalanced quotes in " + row.Quote(line)
	default:
		return fmt.Sprintf("%d fields in %s: want %d", cells, row.Quote(line), len(p.layouts[0].Names))
	}
}
