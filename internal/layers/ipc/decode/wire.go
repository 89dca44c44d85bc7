// Package decode reads the formats in which metrics arrive, and gives their samples to an ipc.Collector.
package decode

import (
	"errors"
	"math"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

var errWire = errors.New("not a valid protobuf message")

// fields walks a protobuf message in place.
type fields struct {
	rest []byte
	// number and kind are the current field's. Its value is in bytes or in scalar, and the other is zero.
	number protowire.Number
	kind   protowire.Type
	bytes  []byte
	scalar uint64
	err    error
}

func (f *fields) next() bool {
	// Nearly every field is a label: a short tag and a short length.
	if b := f.rest; len(b) > 1 && b[0]&0x87 == byte(protowire.BytesType) && b[0] > 7 && b[1] < 0x80 && int(b[1])+2 <= len(b) {
		f.number = protowire.Number(b[0] >> 3)
		f.kind = protowire.BytesType
		f.scalar = 0
		f.bytes = b[2 : 2+int(b[1])]
		f.rest = b[2+int(b[1]):]
		return true
	}
	if len(f.rest) == 0 {
		return false
	}
	var n int
	if f.number, f.kind, n = protowire.ConsumeTag(f.rest); n > 0 {
		f.rest = f.rest[n:]
		n = f.value()
	}
	if n < 0 {
		f.rest = nil
		f.err = errWire
		return false
	}
	f.rest = f.rest[n:]
	return true
}

func (f *fields) value() (n int) {
	f.bytes = nil
	f.scalar = 0
	switch f.kind {
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(f.rest)
	case protowire.VarintType:
		f.scalar, n = protowire.ConsumeVarint(f.rest)
	case protowire.Fixed64Type:
		f.scalar, n = protowire.ConsumeFixed64(f.rest)
	default:
		n = protowire.ConsumeFieldValue(f.number, f.kind, f.rest)
	}
	return n
}

func (f *fields) double() float64 { return math.Float64frombits(f.scalar) }

// repeated appends the numbers of a field of this kind, packed or not.
func (f *fields) repeated(to []uint64, kind protowire.Type) []uint64 {
	if f.kind != protowire.BytesType {
		return append(to, f.scalar)
	}
	for packed := (fields{rest: f.bytes, kind: kind}); len(packed.rest) > 0; {
		if b := packed.rest; kind == protowire.VarintType && b[0] < 0x80 {
			to = append(to, uint64(b[0]))
			packed.rest = b[1:]
			continue
		}
		n := packed.value()
		if n < 0 {
			f.rest = nil
			f.err = errWire
			break
		}
		to = append(to, packed.scalar)
		packed.rest = packed.rest[n:]
	}
	return to
}

// pair returns the bytes of a message's first two fields, as of a label.
func pair(message []byte) (first, second []byte, err error) {
	f := fields{rest: message}
	for f.next() {
		switch f.number {
		case 1:
			first = f.bytes
		case 2:
			second = f.bytes
		}
	}
	return first, second, f.err
}

// view is the bytes as a string, for as long as they do not change. Nothing in an ipc.Catalog keeps one.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
