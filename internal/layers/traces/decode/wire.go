package decode

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

var errWire = errors.New("not OTLP protobuf: a field is cut short or of no known type")

// The wire types, as the low bits of a tag.
const (
	varint  = 0
	fixed64 = 1
	sized   = 2
)

// next splits off a message's first field. The tag is zero if it is damaged. The value of a sized field is its
// content, and that of any other its encoding.
func next(message []byte) (tag uint64, value, rest []byte) {
	if len(message) >= 2 && message[0]&0x87 == sized && message[1] < 0x80 {
		if end := 2 + int(message[1]); end <= len(message) {
			return uint64(message[0]), message[2:end], message[end:]
		}
	}
	return nextOfAnySize(message)
}

func nextOfAnySize(message []byte) (tag uint64, value, rest []byte) {
	tag, n := binary.Uvarint(message)
	if n <= 0 || tag>>3 == 0 {
		return 0, nil, nil
	}
	message = message[n:]
	switch tag & 7 {
	case sized:
		value, n = protowire.ConsumeBytes(message)
	case uint64(protowire.StartGroupType):
		n = -1
	default:
		if n = protowire.ConsumeFieldValue(1, protowire.Type(tag&7), message); n > 0 {
			value = message[:n]
		}
	}
	if n < 0 {
		return 0, nil, nil
	}
	return tag, value, message[n:]
}

// each visits the values that have one of two tags.
func each(message []byte, wanted, former uint64, visit func([]byte) error) error {
	for len(message) > 0 {
		tag, value, rest := next(message)
		message = rest
		if tag == 0 {
			return errWire
		}
		if tag == wanted || tag == former {
			if err := visit(value); err != nil {
				return err
			}
		}
	}
	return nil
}

// first returns the first value with the tag. A message that is cut short gives what there is of it.
func first(message []byte, wanted uint64) []byte {
	for len(message) > 0 {
		tag, value, rest := next(message)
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

func number(value []byte) uint64 {
	n, _ := binary.Uvarint(value)
	return n
}
