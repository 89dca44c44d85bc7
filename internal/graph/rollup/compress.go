package rollup

import (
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

func compress(plain []byte) []byte {
	if len(plain) < worthCompressing {
		return append([]byte{asIs}, plain...)
	}
	return encoder().EncodeAll(plain, append(make([]byte, 0, len(plain)/2), zstandard))
}

func expand(stored []byte) ([]byte, error) {
	switch {
	case len(stored) > 0 && stored[0] == asIs:
		return stored[1:], nil
	case len(stored) > 0 && stored[0] == zstandard:
		return decoder().DecodeAll(stored[1:], nil)
	}
	return nil, ErrDamaged
}
