package objects

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/readers/format"
	"github.com/svcmap/svcmap/internal/readers/row"
)

// maxTitleLines keeps one stray object far down another kind of file from deciding its format.
const maxTitleLines = 8

// Format is records of one shape: one on a line or, more slowly, indented, in an array or in an envelope.
type Format struct {
	Title string
	Shape *Shape
	// Marked reports whether an object is one that only this format has. It need not be well-formed.
	Marked func(r *row.Row) bool
}

// Name implements format.Format.
func (f *Format) Name() string { return f.Title }

// Recognise implements format.Format.
func (f *Format) Recognise(head []byte, scratch *format.Batch) (format.Reading, error) {
	starts := Starts(head)
	inArray := starts && bytes.TrimLeft(head, format.BOM+" \t\r\n")[0] == '['
	for rest, others := head, 0; len(rest) > 0 && !inArray && others < maxTitleLines; {
		var line []byte
		if line, rest = format.NextLine(rest); f.marks(line, &scratch.Row) {
			return format.Reading{Parser: f.Shape.Lines(), LineBased: true, Bare: true}, nil
		}
		if len(line) > 0 && line[0] != '{' {
			others++
		}
	}
	for s := (scanner{shape: f.Shape}); starts; {
		object, size := s.next(head, false)
		if f.marks(object, &scratch.Row) {
			return format.Reading{Parser: f.Shape.Parser()}, nil
		}
		head, starts = head[size:], object != nil
	}
	return format.Reading{}, format.ErrUnknown
}

func (f *Format) marks(object []byte, r *row.Row) bool {
	return len(object) <= row.MaxSize && Starts(object) && r.SplitJSON(object, f.Shape.Keys) == nil && f.Marked(r)
}

// Lines returns the parser for one object on a line.
func (s *Shape) Lines() format.Parser { return &format.Lines{Decode: s.Decode} }
