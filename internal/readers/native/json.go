package native

import (
	"bytes"
	"sync"

	"github.com/svcmap/svcmap/internal/readers/format"
	"github.com/svcmap/svcmap/internal/readers/objects"
	"github.com/svcmap/svcmap/internal/readers/row"
)

var jsonShape = sync.OnceValue(func() *objects.Shape {
	var names []string
	newMapping(func(name string) row.Column {
		names = append(names, name)
		return 0
	})
	keys := row.NewKeys(names...)
	return &objects.Shape{Keys: keys, Map: newMapping(keys.Column).Map}
})

// maxTitleLines keeps one stray object far down another kind of file from deciding its format.
const maxTitleLines = 8

// JSON is the format of records as JSON objects: one on a line or, more slowly, indented or in an array.
type JSON struct{}

// Name implements format.Format.
func (JSON) Name() string { return "native-json" }

// Recognise implements format.Format.
func (JSON) Recognise(head []byte, scratch *format.Batch) (format.Reading, error) {
	shape := jsonShape()
	inArray := objects.Starts(head) && bytes.TrimLeft(head, format.BOM+" \t\r\n")[0] == '['
	for rest, others := head, 0; len(rest) > 0 && !inArray && others < maxTitleLines; {
		var line []byte
		if line, rest = format.NextLine(rest); namesBothEnds(line, shape.Keys, &scratch.Row) {
			return format.Reading{Parser: jsonLines{shape}, LineBased: true, Bare: true}, nil
		}
		if len(line) > 0 && line[0] != '{' {
			others++
		}
	}
	if objects.Starts(head) {
		if _, ok := scratch.Try(shape.Parser(), head); ok {
			return format.Reading{Parser: shape.Parser()}, nil
		}
	}
	return format.Reading{}, format.ErrUnknown
}

func namesBothEnds(line []byte, keys *row.Keys, r *row.Row) bool {
	return len(line) <= row.MaxSize && objects.Starts(line) && r.SplitJSON(line, keys) == nil &&
		!r.Empty(keys.Column("src")) && !r.Empty(keys.Column("dst"))
}

type jsonLines struct{ shape *objects.Shape }

// Cut implements format.Parser.
func (j jsonLines) Cut(data []byte, last bool) (format.Piece, error) {
	return format.CutLines(data, last, j), nil
}

// Parse implements format.Parser.
func (j jsonLines) Parse(piece []byte, out *format.Batch) {
	for len(piece) > 0 {
		var line []byte
		line, piece = format.NextLine(piece)
		if out.Line++; len(line) > 0 && line[0] == '{' || len(bytes.TrimSpace(line)) > 0 {
			j.shape.Decode(line, out)
		}
	}
}
