package row

import (
	"errors"
	"math/bits"

	"github.com/go-faster/jx"
)

var errNotObject = errors.New("not one JSON object")

// invalid is a place past the end of any row.
const invalid = MaxSize + 1

// SplitJSON puts the members of a JSON object of at most MaxSize bytes into the columns of their keys.
// Strings lose their quotes, so "443" reads like 443. What is not wanted is checked only for where it ends.
func (r *Row) SplitJSON(object []byte, keys *Keys) error {
	r.point(object)
	copy(r.starts[2*2:], keys.empty)
	r.size = uint16(len(object))
	r.escaped = r.escaped[:0]
	at := r.text.skipSpace(0, r.size)
	if r.text[at] != '{' || r.text.skipSpace(r.scanObject(r.scopeOf(keys), at+1), r.size) != r.size {
		return errNotObject
	}
	if len(r.escaped) > 0 {
		return r.unescape(object)
	}
	return nil
}

// scanObject starts after the opening brace. Like the other scans it returns the end, which on a fault is past r.size.
func (r *Row) scanObject(in *scope, at uint16) uint16 {
	text := r.text
	size := r.size
	for previous := &in.start; at < size; {
		m := previous.next
		if m.headDiffers(text, at) != 0 || m.size > 16 && (m.size > comparedSize || m.tailDiffers(text, at+m.size) != 0) {
			if m = r.follow(in, previous, at); m == nil {
				break
			}
		}
		previous = m
		at += m.size
		if m.closes {
			return at
		}
		if at >= size {
			break
		}
		from := at
		to := at
		switch char := text[at]; {
		case char == '"':
			from = at + 1
			to = text.stringEnd(at+1, size)
			if text[to] != '"' {
				to = r.scanEscaped(m.column, from)
			}
			at = to + 1
		case uint16(text.word(at)) == '0'|','<<8: // exporters write dozens of fields that they do not fill
			to++
			at++
		case char > ' ' && char|0x20 != '{':
			if to = text.numberEnd(at, size); text[to] != ',' {
				to = text.literalEnd(to, size)
			}
			if to == from {
				return invalid
			}
			at = to
		default:
			from, to, at = r.scanValue(m, at)
		}
		if c := int(m.column); c != 0 {
			r.setStart(c, int(from))
			r.setStart(c+1, int(to)+1)
		}
	}
	return invalid
}

// scanValue takes any value. It returns the span of its cell too.
func (r *Row) scanValue(m *member, at uint16) (from, to, end uint16) {
	text := r.text
	size := r.size
	from = text.skipSpace(at, size)
	switch {
	case text[from] == '"':
		to = r.scanEscaped(m.column, from+1)
		return from + 1, to, to + 1
	case text[from]|0x20 != '{':
		if to = text.literalEnd(from, size); to == from {
			to = invalid
		}
	case m.inner == nil:
		to = text.nestedEnd(from+1, size)
	case text[from] == '{':
		to = r.scanObject(m.inner, from+1)
	default:
		if to = text.skipSpace(from+1, size); text[to] == '{' {
			to = r.scanObject(m.inner, to+1)
		}
		to = text.nestedEnd(to, size)
	}
	return from, to, to
}

// escapedCell is a wanted string that holds a backslash.
type escapedCell struct {
	column Column
	from   uint16
}

func (r *Row) scanEscaped(c Column, from uint16) uint16 {
	to, escaped := r.text.closingQuote(from, r.size)
	if escaped && c != 0 {
		r.escaped = append(r.escaped, escapedCell{c, from})
	}
	return to
}

// unescape rewrites strings in a copy of the object, where they take no more room than before.
func (r *Row) unescape(object []byte) error {
	r.text = r.scratch
	copy(r.text[:], object)
	for _, cell := range r.escaped {
		at, size := r.span(cell.column)
		if at != cell.from { // its key came again
			continue
		}
		plain, err := jx.DecodeBytes(object[at-1 : at+size+1]).StrBytes()
		if err != nil {
			return errNotObject
		}
		r.setStart(int(cell.column)+1, int(at)+copy(r.text[at:at+size], plain)+1)
	}
	return nil
}

func (w *window) skipSpace(at, size uint16) uint16 {
	for at < size && w[at] <= ' ' {
		at++
	}
	return at
}

// below sets the high bit of the first byte of word that is below limit, and of none before it.
func below(word, limit uint64) uint64 { return (word - limit*eachByte) &^ word }

// stringEnd finds the first quote, backslash or control character, or else a place past size.
func (w *window) stringEnd(at, size uint16) uint16 {
	for ; at < size; at += 8 {
		word := w.word(at)
		// Flipping bit 1 turns a quote into the one printable character below '!', and a space into a quote.
		if stops := (below(word^2*eachByte, '!') | below(word^'\\'*eachByte, 1)) & highBits; stops != 0 {
			return at + uint16(bits.TrailingZeros64(stops)>>3)
		}
	}
	return at
}

// closingQuote finds the end of a string.
func (w *window) closingQuote(at, size uint16) (end uint16, escaped bool) {
	for at = w.stringEnd(at, size); at < size && w[at] == '\\'; at = w.stringEnd(at+2, size) {
		escaped = true
	}
	if w[at] != '"' {
		return invalid, false
	}
	return at, escaped
}

// numberEnd passes over digits, points and minus signs, and never over the end of a literal.
func (w *window) numberEnd(at, size uint16) uint16 {
	for ; at < size; at += 8 {
		word := w.word(at)
		if stops := (word - '-'*eachByte | word<<1) & highBits; stops != 0 {
			return at + uint16(bits.TrailingZeros64(stops)>>3)
		}
	}
	return at
}

// literalEnd finds the end of a number, true, false or null: a byte below '-', a bracket or a brace.
func (w *window) literalEnd(at, size uint16) uint16 {
	for at < size {
		word := w.word(at)
		stops := (below(word, '-') | below(word&(0x59*eachByte)^0x59*eachByte, 1)) & highBits
		at += uint16(bits.TrailingZeros64(stops) >> 3)
		if stops != 0 {
			if w[at] != '+' {
				break
			}
			at++
		}
	}
	return at
}

// nestedEnd finds the end of an open object or array.
func (w *window) nestedEnd(at, size uint16) uint16 {
	if at >= size {
		return invalid
	}
	if w[at] == ']' {
		return at + 1
	}
	for depth := 1; ; at++ {
		end := NextBracket(w[at:size])
		if end < 0 {
			return invalid
		}
		if at += uint16(end); w[at]|0x20 == '{' {
			depth++
			continue
		}
		depth--
		if depth == 0 {
			return at + 1
		}
	}
}
