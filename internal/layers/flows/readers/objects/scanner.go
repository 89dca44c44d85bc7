package objects

import (
	"bytes"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

type place uint8

const (
	outside place = iota
	inList
	afterList
)

// scanner finds where records start and end, and checks nothing within them. A copy resumes where it was made.
type scanner struct {
	shape  *Shape
	place  place
	arrays int // open around the envelopes or records
	// depth is how many objects are open round the list.
	depth int
	muted bool
}

// next returns the next record and the size of data up to its end. If no whole record is left it returns nil, and the
// size of what need not be seen again.
func (s *scanner) next(data []byte, last bool) (record []byte, size int) {
	for size < len(data) {
		record, n := s.step(data[size:], last)
		size += n
		if n == 0 || record != nil && !s.muted {
			return record, size
		}
	}
	return nil, size
}

// step passes one record, or one thing between records. It passes nothing if that is incomplete.
func (s *scanner) step(data []byte, last bool) (record []byte, size int) {
	switch char := data[0]; {
	case s.place == afterList:
		if size, _ = objectEnd(data, nil); size > 0 {
			s.depth--
		}
		if s.depth == 0 {
			s.place = outside
		}
		return nil, size
	case char == '{':
		return s.object(data)
	case char == ']' && s.place == inList:
		s.place = afterList
		s.muted = false
	case char == ']':
		s.arrays--
	case char == '[' && s.place == outside:
		s.arrays++
	case char > ' ' && char != ',' && bytes.IndexByte([]byte(format.BOM), char) < 0:
		return stray(data, last)
	}
	return nil, 1
}

func (s *scanner) object(data []byte) (record []byte, size int) {
	var lists []string
	if s.place == outside {
		lists = s.shape.Lists
		if size = beforeHits(data); size > 0 {
			s.place = inList
			s.depth = hitsDepth
			return nil, size
		}
	}
	if size = plainObjectEnd(data, len(lists) > 0); size > 0 {
		return data[:size], size
	}
	size, listOpened := objectEnd(data[1:], lists)
	if size == 0 {
		return nil, 0
	}
	size++
	if !listOpened {
		return data[:size], size
	}
	s.place = inList
	s.depth = 1
	s.muted = s.shape.Mute != "" && bytes.Contains(data[:size], []byte(s.shape.Mute))
	return nil, size
}

// stray returns text that is no object as a record, so that it is reported.
func stray(data []byte, last bool) (record []byte, size int) {
	if size = bytes.IndexAny(data, "{]\n"); size >= 0 {
		return data[:size], size
	}
	if last {
		return data, len(data)
	}
	return nil, 0
}

// plainObjectEnd is a quicker way to the size of an object that is whole, undamaged and no envelope. Otherwise it gives 0.
func plainObjectEnd(data []byte, mayBeEnvelope bool) (size int) {
	data = data[:min(len(data), row.MaxSize)]
	for depth := 0; ; {
		skipped := row.NextBracket(data[size:])
		if skipped < 0 {
			return 0
		}
		size += skipped + 1
		switch data[size-1] {
		case '[':
			if depth == 1 && mayBeEnvelope {
				return 0
			}
		case '{':
			depth++
			if depth > 1 && !endsWithOneOf(data[:size-1], ":[,") {
				return 0
			}
		case '}':
			depth--
			if depth == 0 {
				return size
			}
		}
	}
}

// objectEnd returns the size of the rest of an open object, or 0 if it is incomplete. It stops early, after the
// bracket, at a list under one of the given keys, and before a brace that starts a line and cannot be a value:
// there a damaged object gives way to the next.
func objectEnd(data []byte, lists []string) (size int, listOpened bool) {
	var text []byte // the latest string
	depth := 1
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			end := at + 1 + stringSize(data[at+1:])
			text = data[at+1 : end]
			at = end
		case '[':
			if depth == 1 && slices.Contains(lists, string(text)) {
				return at + 1, true
			}
		case '{':
			if at > 0 && data[at-1] == '\n' && depth == 1 && !endsWithOneOf(data[:at], ":[,") {
				return at, false
			}
			depth++
		case '}':
			depth--
			if depth == 0 {
				return at + 1, false
			}
		}
	}
	return 0, false
}

func endsWithOneOf(data []byte, chars string) bool {
	for _, char := range slices.Backward(data) {
		if char > ' ' {
			return strings.IndexByte(chars, char) >= 0
		}
	}
	return false
}

// stringSize measures up to the closing quote, or to the end of the line if that is missing.
func stringSize(data []byte) int {
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '"', '\n':
			return at
		case '\\':
			at++
		}
	}
	return len(data)
}
