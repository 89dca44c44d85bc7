package upload

import (
	"bufio"
	"bytes"
	"io"
)

// shortestHole is more zeros than any format starts with, and less than any record.
const shortestHole = 16

// afterHole is content without the zeros at its start. A writer that does not append leaves them, since it goes on at
// its old offset when its file is truncated.
type afterHole struct {
	io.Reader
	size int64
}

func skipHole(content io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(content, 64<<10)
	var size int64
	for wanted := shortestHole; ; wanted = buffered.Size() {
		start, err := buffered.Peek(1)
		if err == nil && start[0] == 0 {
			start, err = buffered.Peek(wanted)
		}
		zeros := leadingZeros(start)
		if size == 0 && zeros < shortestHole {
			zeros = 0
		}
		_, _ = buffered.Discard(zeros) // they are in the buffer
		size += int64(zeros)
		if err != nil {
			return &afterHole{io.MultiReader(io.LimitReader(buffered, int64(buffered.Buffered())), failing{err}), size}
		}
		if zeros < wanted {
			return &afterHole{buffered, size}
		}
	}
}

func leadingZeros(data []byte) int { return len(data) - len(bytes.TrimLeft(data, "\x00")) }

// failing gives an error that a bufio.Reader would give only once.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
