package row

import (
	"bytes"
	"errors"
	"math/bits"

	"github.com/go-faster/jx"
)

var errNotObject = errors.New("not one JSON object")

// SplitJSON puts the members of a JSON object of at most MaxSize bytes into the columns of their keys.
// Strings lose their quotes, so "443" reads like 443.
func (r *Row) SplitJSON(object []byte, keys *Keys) error {
	r.point(object)
	copy(r.starts[2*2:], keys.empty)
	if r.scanFlat(uint16(len(object)), keys) {
		return nil
	}
	r.reset()
	copy(r.starts[2*2:], keys.empty)
	return r.decodeJSON(object, keys)
}

// scanFlat is the fast path. It gives up on escapes, nesting and white space other than a space after punctuation.
func (r *Row) scanFlat(size uint16, keys *Keys) bool {
	text := r.text
	if size < 2 || text[0] != '{' {
		return false
	}
	if r.keys != keys {
		r.keys, r.members = keys, [len(r.members)]member{}
	}
	for at, n := uint16(1), uint(0); at < size; at, n = at+1, n+1 {
		m := &r.members[n%uint(len(r.members))]
		if !m.standsAt(text, at) && !m.read(text, at, size, keys) {
			return false
		}
		c := int(m.column)
		from := text.skipSpace(at + m.size)
		var to uint16
		if text[from] == '"' {
			from++
			if to = text.stringEnd(from, size); text[to] != '"' {
				return false
			}
			at = to + 1
		} else {
			to = text.literalEnd(from, size)
			if at = to; to == from {
				return false
			}
		}
		if c != 0 {
			r.setStart(c, int(from))
			r.setStart(c+1, int(to)+1)
		}
		if text[at] != ',' {
			return text[at] == '}' && at == size-1
		}
	}
	return false
}

// member is the start of an object's member, up to its colon. The next object nearly always has the same in its place.
type member struct {
	words, masks [2]uint64
	size         uint16
	column       Column
	// known is set if words holds all of it.
	known bool
}

func (m *member) standsAt(text *window, at uint16) bool {
	return (text.word(at)^m.words[0])&m.masks[0]|(text.word(at+8)^m.words[1])&m.masks[1] == 0 && m.known
}

func (m *member) read(text *window, at, size uint16, keys *Keys) bool {
	quote := text.skipSpace(at)
	end := text.stringEnd(quote+1, size)
	if text[quote] != '"' || uint16(text.word(end)) != '"'|':'<<8 {
		return false
	}
	m.size, m.column = end+2-at, keys.column(text, quote+1, end-quote-1)
	m.words, m.known = [2]uint64{text.word(at), text.word(at + 8)}, m.size <= 16
	m.masks = [2]uint64{1<<(8*min(m.size, 8)) - 1, 1<<(8*min(max(m.size, 8)-8, 8)) - 1}
	return true
}

func (w *window) skipSpace(at uint16) uint16 {
	if w[at] == ' ' {
		return at + 1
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

// literalEnd finds the end of a number, true, false or null: a byte below '-', a bracket or a brace.
func (w *window) literalEnd(at, size uint16) uint16 {
	for ; at < size; at += 8 {
		word := w.word(at)
		if stops := (below(word, '-') | below(word&(0x59*eachByte)^0x59*eachByte, 1)) & highBits; stops != 0 {
			return at + uint16(bits.TrailingZeros64(stops)>>3)
		}
	}
	return at
}

func (r *Row) decodeJSON(object []byte, keys *Keys) error {
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes(object)
	err := decoder.ObjBytes(func(d *jx.Decoder, key []byte) error {
		c, read := keys.spelledColumn(key), rawValue
		if c == 0 {
			return d.Skip()
		}
		if d.Next() == jx.String {
			read = (*jx.Decoder).StrBytes
		}
		value, err := read(d)
		r.put(c, value)
		return err
	})
	if err != nil || decoder.Next() != jx.Invalid || !bytes.HasSuffix(bytes.TrimSpace(object), []byte("}")) {
		return errNotObject
	}
	return nil
}

func rawValue(d *jx.Decoder) ([]byte, error) {
	raw, err := d.Raw()
	return bytes.TrimSpace(raw), err
}
