package readers

import (
	"fmt"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// writeBlock divides the sizes of the buffers through which programs write files, and of a disk's blocks.
const writeBlock = 4096

// EndsWithBlock reports whether a file of this size ends where a buffered writer or a full disk would leave it. A last
// line with no newline is then more likely cut short than whole.
func EndsWithBlock(size int64) bool { return size%writeBlock == 0 }

// SplitMessage is Split for an input that is known to be whole, so that its last line needs no newline.
func SplitMessage(name string, r io.Reader, opts Options, yield func(flow.Chunk) error) error {
	s := splitter{name: name, yield: yield, buffer: take[buffer](&buffers), message: true}
	return s.finish(s.split(r, opts))
}

// SplitLines is Split for plain lines from the middle of an input. Their format is that of head, which is the input's
// preamble or else its beginning, and whose own records are not read. Lines are numbered from the start of r.
func SplitLines(name string, head []byte, r io.Reader, opts Options, yield func(flow.Chunk) error) error {
	if other := opts.otherLog(head); other != "" {
		return named(name, opts.divert(name, other, nil, r))
	}
	reading := readingOf(head, opts)
	if !reading.LineBased {
		return named(name, fmt.Errorf("%w: its beginning is not that of records on lines", ErrUnknownFormat))
	}
	s := splitter{name: name, yield: yield, buffer: take[buffer](&buffers), content: r, growing: opts.Growing}
	s.fill()
	reading.Preamble = 0
	return s.finish(s.splitStream(reading))
}
