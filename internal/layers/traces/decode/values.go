package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

// object visits the fields that are not null. Anything but an object is passed over.
func object(in *jx.Decoder, visit func(key []byte) error) error {
	if in.Next() != jx.Object {
		return in.Skip()
	}
	return in.ObjBytes(func(in *jx.Decoder, key []byte) error {
		if in.Next() == jx.Null {
			return in.Null()
		}
		return visit(key)
	})
}

// array visits the elements. Anything but an array is passed over.
func array(in *jx.Decoder, visit func(*jx.Decoder) error) error {
	if in.Next() != jx.Array {
		return in.Skip()
	}
	return in.Arr(visit)
}

// text returns a string's content, or any other value as it is written.
func text(in *jx.Decoder) ([]byte, error) {
	if in.Next() == jx.String {
		return in.StrBytes()
	}
	raw, err := in.Raw()
	return bytes.TrimSpace(raw), err
}

// integer reads a string or a number, and never by way of a float64, which would round it.
func (d *Decoder) integer(in *jx.Decoder) (uint64, error) {
	digits, err := text(in)
	if err != nil {
		return 0, err
	}
	return d.number(digits), nil
}

func (d *Decoder) number(digits []byte) uint64 {
	if len(digits) == 0 {
		return 0
	}
	if n, err := strconv.ParseUint(string(digits), 10, 63); err == nil {
		return n
	}
	// Tools that passed it through a float write 1.7e+18.
	if rough, err := strconv.ParseFloat(string(digits), 64); err == nil && len(digits) <= 32 && rough >= 0 && rough < 1<<63 {
		if exact, _, err := big.ParseFloat(string(digits), 10, 128, big.ToNearestEven); err == nil {
			n, _ := exact.Uint64()
			return n
		}
	}
	d.fault = fmt.Errorf("%.40q is not a time or a duration", digits)
	return 0
}

func (d *Decoder) identifier(in *jx.Decoder, size int) (traces.TraceID, error) {
	written, err := text(in)
	return d.parseID(written, size), err
}

// parseID reads an id of up to size bytes. Hexadecimal may lack its leading zeros. As it is also valid base64, the
// length decides: base64 of 8 or 16 bytes ends in padding, or has letters beyond f.
func (d *Decoder) parseID(written []byte, size int) traces.TraceID {
	var raw [18]byte
	if len(written) == 0 {
		return traces.TraceID{}
	}
	if len(written) <= 2*size {
		digits := [32]byte([]byte("00000000000000000000000000000000"))
		copy(digits[len(digits)-len(written):], written)
		if _, err := hex.Decode(raw[:], digits[:]); err == nil {
			return traceID(raw[:16])
		}
	}
	if bare := bytes.TrimRight(written, "="); len(bare) == 11 || len(bare) == 22 && size == 16 {
		for _, encoding := range [...]*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			if n, err := encoding.Decode(raw[:], bare); err == nil {
				return traceID(raw[:n])
			}
		}
	}
	d.fault = fmt.Errorf("%.40q is not an id of %d bytes", written, size)
	return traces.TraceID{}
}

func (d *Decoder) traceID(in *jx.Decoder) (traces.TraceID, error) { return d.identifier(in, 16) }

func (d *Decoder) spanID(in *jx.Decoder) (uint64, error) {
	id, err := d.identifier(in, 8)
	return id.Low, err
}

func (d *Decoder) micros(in *jx.Decoder) (int64, error) {
	n, err := d.integer(in)
	return int64(n), err
}

// pairs reads a list of keys and values. OTLP wraps each value in an object that names its type; Jaeger does not.
func pairs(in *jx.Decoder, into *traces.Attributes) error {
	return array(in, func(in *jx.Decoder) error {
		var key, value []byte
		err := object(in, func(field []byte) (err error) {
			switch string(field) {
			case "key":
				key, err = text(in)
			case "value":
				value, err = unwrapped(in)
			default:
				err = in.Skip()
			}
			return err
		})
		if value != nil {
			into.Set(traces.AttributeOf(key), value)
		}
		return err
	})
}

// members reads attributes that are an object's fields. Jaeger writes @ for each dot in those of Elasticsearch.
func members(in *jx.Decoder, into *traces.Attributes) error {
	return object(in, func(key []byte) error {
		if bytes.IndexByte(key, '@') >= 0 {
			key = bytes.ReplaceAll(key, []byte("@"), []byte("."))
		}
		value, err := text(in)
		into.Set(traces.AttributeOf(key), value)
		return err
	})
}

func unwrapped(in *jx.Decoder) (value []byte, err error) {
	if in.Next() != jx.Object {
		return text(in)
	}
	err = object(in, func([]byte) (err error) {
		if in.Next() == jx.Object {
			return in.Skip() // a list or a map
		}
		value, err = text(in)
		return err
	})
	return value, err
}

// fields returns the values of an object's fields as they are written, for reading in another order.
func fields(in *jx.Decoder, slot func(key []byte) *[]byte) error {
	return object(in, func(key []byte) (err error) {
		into := slot(key)
		if into == nil {
			return in.Skip()
		}
		*into, err = in.Raw()
		return err
	})
}

// within reads a value that fields returned, if there was one.
func within(raw []byte, read func(*jx.Decoder) error) error {
	if raw == nil {
		return nil
	}
	return read(jx.DecodeBytes(raw))
}
