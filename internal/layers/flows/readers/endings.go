package readers

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// bufferSize is that of an unpacker's buffers, and so how far the end of the first line is looked for.
	bufferSize = 32 << 10
	// shortestFirstLine keeps a length or a tag in binary data from passing for a line.
	shortestFirstLine = 8
)

// endsInCR reports whether content is text whose first line ends in CR alone, and whether this much of it can tell.
// Only the first line decides, so that a pipe, a file that grows and a whole file are read alike.
func endsInCR(start []byte) (alone, known bool) {
	line, _, hasLF := bytes.Cut(start[:min(len(start), bufferSize)], []byte{'\n'})
	line, rest, _ := bytes.Cut(line, []byte{'\r'})
	if len(bytes.TrimLeft(rest, "\r")) == 0 {
		return false, hasLF || len(start) >= bufferSize
	}
	binary := slices.ContainsFunc(line, func(char byte) bool { return char < ' ' && char != '\t' })
	inQuotes := bytes.Count(line, []byte{'"'})%2 == 1
	return len(line) >= shortestFirstLine && !binary && !inQuotes, true
}

// withLF returns content, with LF in place of each CR if its lines end in that alone. It looks ahead in source, from
// which content reads.
func withLF(content io.Reader, source *bufio.Reader) io.Reader {
	for {
		start, _ := source.Peek(source.Buffered()) // that cannot fail
		alone, known := endsInCR(start)
		if alone {
			return crToLF{content}
		}
		if known {
			return content
		}
		if _, err := source.Peek(len(start) + 1); errors.Is(err, io.EOF) {
			return content
		} else if err != nil { // the buffer gives an error only once
			return io.MultiReader(io.LimitReader(content, int64(len(start))), ended{err})
		}
	}
}

type crToLF struct{ text io.Reader }

func (c crToLF) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	for i, char := range p[:n] {
		if char == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
