package readers

import (
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// HasLines reports whether content with this beginning is a document that WriteLines can rewrite.
func HasLines(head []byte, opts Options) bool {
	_, ok := readingOf(head, opts).Parser.(format.Liner)
	return ok
}

// WriteLines rewrites a document as one record on a line. Azure adds to a log before its closing brackets, so only in this
// form does a log that has grown start with what it held before.
func WriteLines(w io.Writer, r io.Reader, opts Options) error {
	var s splitter
	var lines []byte
	s.rewrite = func(parser format.Parser, piece []byte) (err error) {
		if liner, ok := parser.(format.Liner); ok {
			lines = liner.AppendLines(lines[:0], piece)
			_, err = w.Write(lines)
		}
		return err
	}
	return s.split(r, opts)
}
