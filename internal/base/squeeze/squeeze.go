// Package squeeze is the form of stored values that may be compressed.
package squeeze

import (
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The first byte of a packed value says how the rest is stored.
const (
	asIs = iota
	zstandard
)

// worthCompressing spares most rollups a decompression that would take longer than reading them.
const worthCompressing = 1024

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true)) // the options are valid
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0)) // likewise
		return d
	})
)

// AsIs packs a value that is not worth the time, as it will soon be replaced.
func AsIs(plain []byte) []byte { return append([]byte{asIs}, plain...) }

// Compress packs a value that is kept.
func Compress(plain []byte) []byte {
	if len(plain) < worthCompressing {
		return AsIs(plain)
	}
	return encoder().EncodeAll(plain, append(make([]byte, 0, len(plain)/2), zstandard))
}

// Expand returns what was packed, which may share its memory.
func Expand(stored []byte) ([]byte, error) {
	switch {
	case len(stored) > 0 && stored[0] == asIs:
		return stored[1:], nil
	case len(stored) > 0 && stored[0] == zstandard:
		return decoder().DecodeAll(stored[1:], nil)
	}
	return nil, errors.New("the value is packed in no known way")
}
