// Package objects reads records that are JSON objects, however they are laid out: one after another, in arrays, or in a
// list inside an envelope. An envelope may be of any size, since it is never held whole.
package objects

import (
	"bytes"
	"fmt"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// Shape describes the records of a format.
type Shape struct {
	// Lists are the keys under which an envelope holds its records.
	Lists []string
	// Mute is a JSON string that, standing before the list in an envelope, says that it holds no records.
	Mute string
	Keys *row.Keys
	// Map turns out.Row into a record or a skip, or leaves it with a fault.
	Map func(out *format.Batch)
}

// Decode reads one object.
func (s *Shape) Decode(object []byte, out *format.Batch) {
	if len(object) > row.MaxSize {
		out.Malformed(format.LineTooLong)
		return
	}
	if err := out.Row.SplitJSON(object, s.Keys); err != nil {
		out.Malformed(fmt.Sprintf("%v: %s", err, row.Quote(object)))
		return
	}
	s.Map(out)
	if out.Row.Failed() {
		out.Malformed(out.Row.Fault(s.Keys.Names))
	}
}

// Parser returns the parser for the start of an input.
func (s *Shape) Parser() format.Parser { return scanner{shape: s} }

// Starts reports whether head starts like JSON objects.
func Starts(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(head, format.BOM+"[ \t\r\n"), []byte("{"))
}

// Cut implements format.Parser.
func (s scanner) Cut(data []byte, last bool) (format.Piece, error) {
	var piece format.Piece
	for {
		object, size := s.next(data[piece.Size:], last)
		piece.Size += size
		if object == nil {
			break
		}
		piece.Lines++
	}
	piece.Next = s
	if last && (piece.Size < len(data) || s.place != outside || s.arrays > 0) {
		return piece, fmt.Errorf("%w: the JSON has no end", format.ErrTruncated)
	}
	return piece, nil
}

// Parse implements format.Parser.
func (s scanner) Parse(piece []byte, out *format.Batch) {
	for {
		object, size := s.next(piece, true)
		if object == nil && size == len(piece) {
			return
		}
		if object == nil { // a damaged object, which Cut saw give way to the next
			object = piece[size:]
			size = len(piece)
		}
		out.Line++
		s.shape.Decode(object, out)
		piece = piece[size:]
	}
}
