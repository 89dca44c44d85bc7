package source

import (
	"bufio"
	"encoding/binary"
	"io"
)

// lengthSize is that of the number before each message in a Collector's file of protobuf. A message starts with requestTag.
const (
	lengthSize = 4
	requestTag = 1<<3 | 2
)

// isFramed holds for messages of up to 64 MiB. No text starts so.
func isFramed(head []byte) bool {
	return len(head) > lengthSize && head[0] < 4 && head[lengthSize] == requestTag
}

// frameFilter is a signalFilter for such a file.
type frameFilter struct {
	sorter
	content *bufio.Reader
	// frame is what is left of one that the reader gets.
	frame io.LimitedReader
}

func (f *frameFilter) Read(p []byte) (int, error) {
	for f.frame.N == 0 {
		head, _ := f.content.Peek(lengthSize + HeadSize) // a failure comes again
		if len(head) < lengthSize {
			return f.content.Read(p)
		}
		f.number++
		size := int64(binary.BigEndian.Uint32(head))
		f.frame = io.LimitedReader{R: f.content, N: lengthSize + size}
		format := f.foreign(head[lengthSize:min(int64(len(head)), lengthSize+size)])
		if format == "" {
			break
		}
		_, _ = io.CopyN(io.Discard, &f.frame, lengthSize) // they have been seen
		if err := f.pass(format, &f.frame); err != nil {
			return 0, err
		}
		if f.frame.N > 0 {
			return 0, io.ErrUnexpectedEOF
		}
	}
	return f.frame.Read(p)
}
