package pebblestore

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/svcmap/svcmap/sinks/internal/rules"
)

var errMalformed = errors.New("a stored value is malformed")

// appendStored writes the token's length as a varint, the token, and the value.
func appendStored(raw []byte, stored rules.Stored) []byte {
	raw = binary.AppendUvarint(raw, uint64(len(stored.Token)))
	return append(append(raw, stored.Token...), stored.Value...)
}

// parseStored copies out of raw, which belongs to Pebble.
func parseStored(raw []byte) (rules.Stored, error) {
	length, width := binary.Uvarint(raw)
	if width <= 0 || length >= uint64(len(raw[width:])) {
		return rules.Stored{}, errMalformed
	}
	raw = raw[width:]
	return rules.Stored{Token: string(raw[:length]), Value: bytes.Clone(raw[length:])}, nil
}
