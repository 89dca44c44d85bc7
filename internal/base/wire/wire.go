// Package wire walks protobuf messages in place, where decoding them into structs would cost too much.
package wire

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrDamaged is the fault of a message that cannot be walked.
var ErrDamaged = errors.New("not valid protobuf: a field is cut short or of no known type")

// The wire types, as the low three bits of a tag. The other bits are the field's number.
const (
	Varint  = 0
	Fixed64 = 1
	Sized   = 2
)

// Next splits off a message's first field. The tag is zero if that is missing or damaged. The value of a sized field
// is its content, and that of any other its encoding.
func Next(message []byte) (tag uint64, value, rest []byte) {
	if end := shortField(message); end > 0 {
		return uint64(message[0]), message[2:end], message[end:]
	}
	tag, value, _, rest = nextOfAnySize(message)
	return tag, value, rest
}

// shortField returns the end of a sized field whose tag and length take a byte each, as nearly all do, or else zero.
func shortField(message []byte) int {
	if len(message) < 2 || message[0]&0x87 != Sized || message[0] < 8 || message[1] >= 0x80 {
		return 0
	}
	if end := 2 + int(message[1]); end <= len(message) {
		return end
	}
	return 0
}

// ShortPair splits a message that is just two short sized fields with the numbers 1 and 2, as most keys and values are.
func ShortPair(message []byte) (first, second []byte, found bool) {
	if len(message) < 4 || len(message) >= 0x80 || message[0] != 1<<3|Sized {
		return nil, nil, false
	}
	end := 2 + int(message[1])
	if end+2 > len(message) || message[end] != 2<<3|Sized || end+2+int(message[end+1]) != len(message) {
		return nil, nil, false
	}
	return message[2:end], message[end+2:], true
}

// nextOfAnySize also returns the number in a field of type Varint or Fixed64.
func nextOfAnySize(message []byte) (tag uint64, value []byte, scalar uint64, rest []byte) {
	tag, n := binary.Uvarint(message)
	if n <= 0 || tag>>3 == 0 || tag>>3 > uint64(protowire.MaxValidNumber) {
		return 0, nil, 0, nil
	}
	message = message[n:]
	switch tag & 7 {
	case Sized:
		if value, n = protowire.ConsumeBytes(message); n > 0 {
			return tag, value, 0, message[n:]
		}
	case Varint:
		scalar, n = protowire.ConsumeVarint(message)
	case Fixed64:
		scalar, n = protowire.ConsumeFixed64(message)
	default:
		n = protowire.ConsumeFieldValue(protowire.Number(tag>>3), protowire.Type(tag&7), message)
	}
	if n < 0 {
		return 0, nil, 0, nil
	}
	return tag, message[:n], scalar, message[n:]
}

// Each visits the values that have one of two tags.
func Each(message []byte, wanted, former uint64, visit func([]byte) error) error {
	for len(message) > 0 {
		tag, value, rest := Next(message)
		message = rest
		if tag == 0 {
			return ErrDamaged
		}
		if tag == wanted || tag == former {
			if err := visit(value); err != nil {
				return err
			}
		}
	}
	return nil
}

// First returns the first value with the tag. A message that is cut short gives what there is of it.
func First(message []byte, wanted uint64) []byte {
	for len(message) > 0 {
		tag, value, rest := Next(message)
		if tag == wanted {
			return value
		}
		if tag == 0 {
			if found, n := binary.Uvarint(message); n > 0 && found == wanted {
				_, m := binary.Uvarint(message[n:])
				return message[n+max(m, 0):]
			}
		}
		message = rest
	}
	return nil
}

// Number decodes the value of a Varint.
func Number(value []byte) uint64 {
	n, _ := binary.Uvarint(value)
	return n
}
