package azure

import (
	"bytes"
	"fmt"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

const listKey = `"flowTuples"`

// Format is the documents that Azure writes, and their tuples alone, one on a line.
type Format struct{}

// Name implements format.Format.
func (Format) Name() string { return "azure" }

// Recognise implements format.Format.
func (Format) Recognise(head []byte, scratch *format.Batch) (format.Reading, error) {
	if objects.Starts(head) {
		has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
		if has(listKey[1:]) || has(`FlowEvent"`) && has(`"macAddress"`) { // an idle interface may have no list
			return format.Reading{Parser: document{}}, nil
		}
		return format.Reading{}, format.ErrUnknown
	}
	// A few lines may be damaged, but other text must not be searched to its end.
	const triedLines = 8
	lines := &format.Lines{Decode: decodeTuple, Open: true}
	for range triedLines {
		var line []byte
		if line, head = format.NextLine(head); bytes.Count(line, []byte(",")) >= int(decision-1) {
			if _, ok := scratch.Try(lines, line); ok {
				return format.Reading{Parser: lines, LineBased: true, Bare: true}, nil
			}
		}
	}
	return format.Reading{}, format.ErrUnknown
}

// document finds the tuples in JSON. A tuple says all that is needed, so a document can be cut between any two, however
// large the record that holds them. A copy resumes where it was made.
type document struct {
	depth  int
	inList bool
}

// next returns the next run of whole tuples, with their quotes and commas, and the size of data that is done with.
// The size is 0 if nothing whole is left.
func (d *document) next(data []byte) (run []byte, size int) {
	if !d.inList {
		return nil, d.passBracket(data)
	}
	if size = bytes.IndexByte(data, ']'); size >= 0 {
		d.inList = false
		return data[:size], size + 1
	}
	size = bytes.LastIndexByte(data, '"') + 1
	if bytes.Count(data, []byte(`"`))%2 == 1 {
		size--
	}
	return data[:size], size
}

func (d *document) passBracket(data []byte) (size int) {
	at := row.NextBracket(data)
	switch {
	case at < 0:
	case data[at] == '[' && bytes.HasSuffix(bytes.TrimRight(data[:at], ": \t\r\n"), []byte(listKey)):
		d.inList = true
	case data[at] == '[' || data[at] == '{':
		d.depth++
	default:
		d.depth--
	}
	return at + 1
}

// runs visits the runs of tuples, and returns the size of data that is done with.
func (d *document) runs(data []byte, visit func(run []byte)) (size int) {
	for {
		run, n := d.next(data[size:])
		size += n
		if n == 0 {
			return size
		}
		visit(run)
	}
}

// Cut implements format.Parser.
func (d document) Cut(data []byte, last bool) (piece format.Piece, err error) {
	piece.Size = d.runs(data, func(run []byte) { piece.Lines += int64(bytes.Count(run, []byte(`"`))+1) / 2 })
	piece.Next = d
	if last && (d.inList || d.depth != 0 || len(bytes.TrimSpace(data[piece.Size:])) > 0) {
		err = fmt.Errorf("%w: the JSON has no end", format.ErrTruncated)
	}
	return piece, err
}

func (d document) tuples(piece []byte, visit func(tuple []byte)) {
	d.runs(piece, func(run []byte) {
		for open := bytes.IndexByte(run, '"'); open >= 0; open = bytes.IndexByte(run, '"') {
			var tuple []byte
			tuple, run, _ = bytes.Cut(run[open+1:], []byte(`"`))
			visit(tuple)
		}
	})
}

// Parse implements format.Parser.
func (d document) Parse(piece []byte, out *format.Batch) {
	d.tuples(piece, func(tuple []byte) {
		out.Line++
		decodeTuple(tuple, out)
	})
}

// AppendLines implements format.Liner.
func (d document) AppendLines(to, piece []byte) []byte {
	d.tuples(piece, func(tuple []byte) { to = append(append(to, tuple...), '\n') })
	return to
}
