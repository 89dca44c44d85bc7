package follow

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// comparedSize is how much of what was read must still be in the file.
const comparedSize = 4 << 10

var errRewritten = errors.New("it was truncated while it was being read")

// steady reads a file that may be truncated and written again at any moment. It fails rather than join what the file
// held before to what it holds now.
type steady struct {
	*io.SectionReader
	// last is the bytes that were read last, which end at offset.
	last   []byte
	offset int64
}

func (s *steady) Read(p []byte) (int, error) {
	n, err := s.SectionReader.Read(p)
	if n == 0 {
		return 0, err
	}
	held := make([]byte, len(s.last))
	size, _ := s.ReadAt(held, s.offset-int64(len(held))) // a file that is too short has been truncated
	if !bytes.Equal(held[:size], s.last) {
		return 0, errRewritten
	}
	s.last = slices.Clone(p[max(n-comparedSize, 0):n])
	s.offset, _ = s.Seek(0, io.SeekCurrent) // a section always can
	return n, err
}
