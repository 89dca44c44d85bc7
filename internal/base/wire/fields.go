package wire

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Fields walks the message in Rest, for a reader that goes by the numbers of fields.
type Fields struct {
	Rest []byte
	// Number and Kind are the current field's. Its value is in Bytes or in Scalar, and the other is zero.
	Number protowire.Number
	Kind   protowire.Type
	Bytes  []byte
	Scalar uint64
	// Err is set once the message has proved damaged.
	Err error
}

// Next moves to the next field, and reports whether there is one.
func (f *Fields) Next() bool {
	message := f.Rest
	if end := shortField(message); end > 0 {
		f.Number = protowire.Number(message[0] >> 3)
		f.Kind = Sized
		f.Bytes = message[2:end]
		f.Scalar = 0
		f.Rest = message[end:]
		return true
	}
	if len(message) == 0 {
		return false
	}
	var tag uint64
	tag, f.Bytes, f.Scalar, f.Rest = nextOfAnySize(message)
	if tag == 0 {
		f.Err = ErrDamaged
		return false
	}
	f.Number = protowire.Number(tag >> 3)
	f.Kind = protowire.Type(tag & 7)
	if f.Kind != Sized {
		f.Bytes = nil
	}
	return true
}

// Double is the value of a field of that type.
func (f *Fields) Double() float64 { return math.Float64frombits(f.Scalar) }

// Repeated appends the numbers of a field of type Varint or Fixed64, packed or not.
func (f *Fields) Repeated(to []uint64, kind protowire.Type) []uint64 {
	if f.Kind != Sized {
		return append(to, f.Scalar)
	}
	for packed := f.Bytes; len(packed) > 0; {
		number := uint64(packed[0])
		size := 1
		if kind == Fixed64 {
			number, size = protowire.ConsumeFixed64(packed)
		} else if number >= 0x80 {
			number, size = protowire.ConsumeVarint(packed)
		}
		if size < 0 {
			f.Rest = nil
			f.Err = ErrDamaged
			break
		}
		to = append(to, number)
		packed = packed[size:]
	}
	return to
}
