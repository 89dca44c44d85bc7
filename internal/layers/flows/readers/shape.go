package readers

import (
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// Shape says how an input can be taken apart.
type Shape int

// The shapes of an input.
const (
	// Unrecognised is also that of an empty input.
	Unrecognised Shape = iota
	// OtherLayer is spans or metrics.
	OtherLayer
	// OnLines has a record on each line, or can be rewritten so by WriteLines.
	OnLines
	// Stream is read from its start to its end.
	Stream
	// Container needs random access.
	Container
)

// ShapeOf returns the shape of an input from the first 64 KiB of its Content.
func ShapeOf(head []byte, opts Options) Shape {
	if format := opts.otherFormat(head); format != "" && opts.Others.IsLog(format) {
		return OnLines
	} else if format != "" {
		return OtherLayer
	}
	reading := readingOf(head, opts)
	_, rewritable := reading.Parser.(format.Liner)
	switch {
	case rewritable || reading.LineBased && (reading.Bare || reading.Preamble > 0):
		return OnLines
	case reading.Container != nil:
		return Container
	case reading.Parser != nil:
		return Stream
	}
	return Unrecognised
}

// Content returns what r holds, decompressed, and if it is text in UTF-8 with LF or CRLF. Past maxBytes, unless that is
// zero, reading fails with ErrTooLarge.
func Content(r io.Reader, maxBytes int64) (io.Reader, error) {
	return new(unpacker).content(r, maxBytes)
}

// Packed reports whether content that starts so differs from its Content.
func Packed(start []byte) bool {
	crAlone, _ := endsInCR(start)
	return isGzip(start) || isUTF16(start) || crAlone
}

// HeaderTest returns a function that tells the headers and comments among the lines of an input with this head.
// A line is given without its ending.
func HeaderTest(head []byte, opts Options) func(line []byte) bool {
	text, hasHeaders := readingOf(head, opts).Parser.(interface{ LastHeader([]byte) []byte })
	return func(line []byte) bool {
		if !hasHeaders || len(line) == 0 || line[0] >= '0' && line[0] <= '9' {
			return false
		}
		return line[0] == '#' || text.LastHeader(line) != nil
	}
}
