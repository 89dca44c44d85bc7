package source

import (
	"bytes"
	"io"
	"sync"

	"github.com/go-faster/jx"
)

// shareSize is how much of an input a reader takes at a time.
const shareSize = 256 << 10

// Share divides an input among up to so many readers, which may be read on any goroutines. Each has empty lines in place of
// the others', so that lines keep their numbers. An input that is small, or cannot be cut at lines, stays whole.
func (layers Layers) Share(format string, content io.Reader, most int) []io.Reader {
	input := &sharedInput{content: content}
	head := input.read(nil)
	input.unread = head
	first, _, _ := bytes.Cut(head, []byte{'\n'})
	onLines := layers.IsLog(format) || jx.Valid(first) && !bytes.HasPrefix(first, []byte(signalStart))
	if layer := layers.of(format); layer == nil || !layer.Divisible || input.end != nil || !onLines || most < 2 {
		return []io.Reader{input}
	}
	shares := make([]io.Reader, most)
	for i := range shares {
		shares[i] = &share{of: input}
	}
	return shares
}

type sharedInput struct {
	mutex   sync.Mutex
	content io.Reader
	// unread comes before the content, and end after it.
	unread []byte
	end    error
	// lines counts those that have been taken. Owner has taken the start of the next, and so gets its rest.
	lines int
	owner *share
}

func (in *sharedInput) Read(p []byte) (n int, err error) {
	if len(in.unread) > 0 {
		n = copy(p, in.unread)
		in.unread = in.unread[n:]
		return n, nil
	}
	if in.end == nil {
		n, in.end = in.content.Read(p)
	}
	return n, in.end
}

// read returns a full share, unless the input ends.
func (in *sharedInput) read(buffer []byte) []byte {
	if cap(buffer) < shareSize {
		buffer = make([]byte, shareSize)
	}
	n, _ := io.ReadFull(in, buffer[:shareSize]) // Read keeps the error
	return buffer[:n]
}

type share struct {
	of *sharedInput
	// lines counts those that it has had, and blank those that are still to be given as empty ones.
	lines, blank int
	buffer, rest []byte
}

func (s *share) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		if err := s.take(); err != nil {
			return 0, err
		}
	}
	blank := min(s.blank, len(p))
	s.blank -= blank
	for i := range blank {
		p[i] = '\n'
	}
	copied := copy(p[blank:], s.rest)
	s.rest = s.rest[copied:]
	return blank + copied, nil
}

// take gets the next lines. A line that is longer than a share leaves all that follows it to one reader.
func (s *share) take() error {
	in := s.of
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.owner != nil && in.owner != s {
		return io.EOF
	}
	s.buffer = in.read(s.buffer)
	if len(s.buffer) == 0 {
		return in.end
	}
	s.rest = s.buffer
	if last := bytes.LastIndexByte(s.buffer, '\n'); last >= 0 && len(s.buffer) == shareSize {
		s.rest = s.buffer[:last+1]
		in.unread = append(bytes.Clone(s.buffer[last+1:]), in.unread...)
	} else {
		in.owner = s
	}
	s.blank = in.lines - s.lines
	in.lines += bytes.Count(s.rest, []byte{'\n'})
	s.lines = in.lines
	return nil
}
