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
	for at := uint16(1); at < size; at++ {
		if at = text.skipSpace(at); text[at] != '"' {
			return false
		}
		key := at + 1
		at = text.stringEnd(key, size)
		if uint16(text.word(at)) != '"'|':'<<8 {
			return false
		}
		c := int(keys.column(text, key, at-key))
		from := text.skipSpace(at + 2)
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
