package decide

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A packed fact is factBytes of fields, in little-endian order, and then its detail and what it was told.
const factBytes = 60

// hasText is set in the flags of a packed fact that has texts, each after its length as a uvarint.
const hasText = 1 << 7

var errDamaged = errors.New("the evidence is damaged")

var le = binary.LittleEndian

func appendFact(packed []byte, subject uint64, f *fact) []byte {
	if need := factBytes + f.textBytes(); cap(packed)-len(packed) < need {
		packed = slices.Grow(packed, max(need, len(packed))) // append would grow a long log by a quarter at a time
	}
	var fields [factBytes]byte
	le.PutUint64(fields[0:], subject)
	le.PutUint64(fields[8:], f.a)
	le.PutUint64(fields[16:], f.b)
	le.PutUint64(fields[24:], f.node)
	le.PutUint64(fields[32:], f.value)
	le.PutUint32(fields[40:], f.tag)
	le.PutUint32(fields[44:], f.answer)
	le.PutUint32(fields[48:], f.windows[0])
	le.PutUint32(fields[52:], f.windows[1])
	fields[56] = byte(f.windows[2])
	le.PutUint16(fields[57:], f.lane)
	fields[59] = byte(f.flags & withdrawn)
	if f.text == nil {
		return append(packed, fields[:]...)
	}
	fields[59] |= hasText
	packed = append(packed, fields[:]...)
	for _, s := range [...]string{f.text.detail, f.text.told} {
		packed = append(binary.AppendUvarint(packed, uint64(len(s))), s...)
	}
	return packed
}

// unpack visits each packed fact. The fact is reused.
func unpack(packed []byte, visit func(subject uint64, f *fact)) error {
	var f fact
	for len(packed) > 0 {
		if len(packed) < factBytes {
			return errDamaged
		}
		fields := (*[factBytes]byte)(packed)
		packed = packed[factBytes:]
		f = fact{
			key: key{
				a: le.Uint64(fields[8:]), b: le.Uint64(fields[16:]), node: le.Uint64(fields[24:]),
				tag: le.Uint32(fields[40:]), lane: le.Uint16(fields[57:]), flags: flags(fields[59]) & withdrawn,
			},
			value: le.Uint64(fields[32:]), answer: le.Uint32(fields[44:]),
			windows: windowSet{le.Uint32(fields[48:]), le.Uint32(fields[52:]), uint32(fields[56])},
		}
		if fields[59]&hasText != 0 {
			var texts [2]string
			for i := range texts {
				length, n := binary.Uvarint(packed)
				if n <= 0 || length > uint64(len(packed)-n) {
					return errDamaged
				}
				texts[i] = string(packed[n:][:length])
				packed = packed[n:][length:]
			}
			f.setText(texts[0], texts[1])
		}
		visit(le.Uint64(fields[:]), &f)
	}
	return nil
}
