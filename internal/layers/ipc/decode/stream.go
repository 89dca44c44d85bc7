package decode

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
	"unicode"
)

const (
	maxEvent = 16 << 20
	maxID    = 1024
)

var errLongEvent = fmt.Errorf("an event is over %d MiB", maxEvent>>20)

// Stream cuts the bytes of one connection into Server-Sent Events, as the HTML standard says.
type Stream struct {
	// ID is that of the last whole event, and Retry the pause that the sender asked for.
	ID    string
	Retry time.Duration

	begun, afterCR bool
	// line is the start of a line that a block did not finish.
	line []byte
	// The event being read.
	data                    []byte
	id                      string
	hasID, foreign, tooLong bool
}

// Feed takes the next bytes, and gives each whole event of metrics to take, which must not keep it.
func (s *Stream) Feed(block []byte, take func(data []byte, err error)) {
	hasCR := bytes.IndexByte(block, '\r') >= 0
	for len(block) > 0 {
		if s.afterCR && block[0] == '\n' {
			block = block[1:]
		}
		s.afterCR = false
		var end int
		if hasCR {
			end = bytes.IndexAny(block, "\r\n")
		} else {
			end = bytes.IndexByte(block, '\n')
		}
		if end < 0 {
			s.line = s.grow(s.line, block)
			return
		}
		line := block[:end]
		if len(s.line) > 0 {
			line = s.grow(s.line, line)
			s.line = line[:0]
		}
		s.afterCR = block[end] == '\r'
		block = block[end+1:]
		s.read(line, take)
	}
}

func (s *Stream) grow(to, more []byte) []byte {
	if len(to)+len(more) > maxEvent {
		s.tooLong = true
		more = more[:max(maxEvent-len(to), 0)]
	}
	return append(to, more...)
}

func (s *Stream) read(line []byte, take func([]byte, error)) {
	if !s.begun {
		s.begun = true
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	}
	if len(line) == 0 {
		s.dispatch(take)
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "data":
		s.data = s.grow(s.grow(s.data, value), []byte("\n"))
	case "event":
		s.foreign = len(value) > 0 && string(value) != "message" && string(value) != "metrics"
	case "id":
		if len(value) <= maxID && !bytes.ContainsFunc(value, unicode.IsControl) { // it must fit a header
			s.id = string(value)
			s.hasID = true
		}
	case "retry":
		if millis, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			s.Retry = time.Duration(millis) * time.Millisecond
		}
	}
}

func (s *Stream) dispatch(take func([]byte, error)) {
	switch {
	case s.foreign:
	case s.tooLong:
		take(nil, errLongEvent)
	case len(s.data) > 1:
		take(s.data, nil)
	}
	if s.hasID {
		s.ID = s.id
	}
	s.data = s.data[:0]
	s.hasID = false
	s.foreign = false
	s.tooLong = false
}
