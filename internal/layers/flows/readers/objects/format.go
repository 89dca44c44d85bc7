package objects

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// These keep one stray object far down another kind of file from deciding its format.
const maxTitleLines, maxTriedObjects = 8, 16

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
	r := &scratch.Row
	starts := Starts(head)
	inArray := starts && bytes.TrimLeft(head, format.BOM+" \t\r\n")[0] == '['
	for rest, others := head, 0; len(rest) > 0 && !inArray && others < maxTitleLines; {
		var line []byte
		line, rest = format.NextLine(rest)
		switch isObject := f.split(line, r); {
		case isObject && f.Marked(r):
			return format.Reading{Parser: f.Shape.Lines(), LineBased: true, Bare: true}, nil
		case isObject && len(line) == len(head) && f.Shape.Lists == nil && beforeHits(line) == 0: // a message of another format, and all is seen
			return format.Reading{}, format.ErrUnknown
		case len(line) > 0 && line[0] != '{':
			others++
		}
	}
	for s, tried := (scanner{shape: f.Shape}), 0; starts && tried < maxTriedObjects; tried++ {
		object, size := s.next(head, false)
		if f.split(object, r) && f.Marked(r) {
			return format.Reading{Parser: f.Shape.Parser()}, nil
		}
		head = head[size:]
		starts = object != nil
	}
	return format.Reading{}, format.ErrUnknown
}

func (f *Format) split(object []byte, r *row.Row) bool {
	return len(object) <= row.MaxSize && Starts(object) && r.SplitJSON(object, f.Shape.Keys) == nil
}

// Lines returns the parser for one object on a line.
func (s *Shape) Lines() format.Parser { return &format.Lines{Decode: s.Decode} }
