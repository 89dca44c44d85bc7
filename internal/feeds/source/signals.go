package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// signalStart is how an OTLP message in JSON begins, whatever its signal. signalHead is enough of it to tell which.
const (
	signalStart = `{"resource`
	signalHead  = 64
)

// signalFilter reads a Collector's file, whose lines may be of several signals. It gives each line that is foreign to
// its reader to divert, and leaves an empty one in its place.
type signalFilter struct {
	line line
	// number is that of the line, from 1.
	number int64
	// foreign returns the format of a line that starts so, or "" if it is the reader's own.
	foreign func(head []byte) string
	divert  func(format string, number int64, content io.Reader) error
}

func (f *signalFilter) Read(p []byte) (int, error) {
	if f.line.ended {
		head, err := f.line.text.Peek(signalHead)
		if len(head) == 0 {
			return 0, err
		}
		f.line.ended = false
		f.number++
		if head, _, _ = bytes.Cut(head, []byte{'\n'}); bytes.HasPrefix(head, []byte(signalStart)) {
			if format := f.foreign(head); format != "" {
				return copy(p, "\n"), f.divertLine(format)
			}
		}
	}
	n, err := f.line.Read(p)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (f *signalFilter) divertLine(format string) error {
	if err := f.divert(format, f.number, &f.line); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, &f.line)
	return err
}

// line reads text up to and with its next newline.
type line struct {
	text  *bufio.Reader
	ended bool
}

func (l *line) Read(p []byte) (int, error) {
	if l.ended {
		return 0, io.EOF
	}
	if _, err := l.text.Peek(1); err != nil {
		l.ended = errors.Is(err, io.EOF)
		return 0, err
	}
	some, _ := l.text.Peek(min(len(p), l.text.Buffered())) // that cannot fail
	if end := bytes.IndexByte(some, '\n'); end >= 0 {
		some = some[:end+1]
		l.ended = true
	}
	return l.text.Read(p[:len(some)])
}
