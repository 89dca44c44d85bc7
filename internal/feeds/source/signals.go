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
	sorter
	line line
}

// sorter takes the messages of other signals out of an input.
type sorter struct {
	// number is that of the message, from 1.
	number int64
	// foreign returns the format of a message that starts so, or "" if it is the reader's own.
	foreign func(head []byte) string
	divert  func(format string, number int64, content io.Reader) error
}

// pass diverts a message, and reads it to its end.
func (s *sorter) pass(format string, message io.Reader) error {
	if err := s.divert(format, s.number, message); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, message)
	return err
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
				return copy(p, "\n"), f.pass(format, &f.line)
			}
		}
	}
	n, err := f.line.Read(p)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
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
