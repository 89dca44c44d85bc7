package chunked

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
)

// A value's head is the value itself if it is small, and otherwise its size and hash. It never depends on what the
// compressor emits, so a condition can be judged on the head alone.
const (
	maxInline = 16 << 10
	pieceSize = 255 << 10 // before compression
	maxValue  = 1 << 30

	// The first byte of a key.
	headSpace  = 'h'
	pieceSpace = 'p'

	// The first byte of a value.
	tagPlain      = 0
	tagCompressed = 1 // a piece: an S2 block
	tagChunked    = 2 // a head: the size (4 bytes) and the XXH3-128 hash
	chunkedSize   = 1 + 4 + 16
)

// ErrDamaged means that what is stored does not add up to a value.
var ErrDamaged = errors.New("a stored value is damaged")

func headOf(value []byte) []byte {
	if len(value) <= maxInline {
		return slices.Concat([]byte{tagPlain}, value)
	}
	hash := xxh3.Hash128(value).Bytes()
	return append(binary.BigEndian.AppendUint32([]byte{tagChunked}, uint32(len(value)&math.MaxInt32)), hash[:]...)
}

// chunkedLength is the size of the value that lies in pieces, or 0 if this is no such head.
func chunkedLength(head []byte) int {
	if len(head) != chunkedSize || head[0] != tagChunked {
		return 0
	}
	return int(min(binary.BigEndian.Uint32(head[1:]), maxValue))
}

func pieceCount(head []byte) int {
	return (chunkedLength(head) + pieceSize - 1) / pieceSize
}

// pieceBound sorts as key does: after the pieces of all lesser keys, and before its own and those of greater ones.
func pieceBound(key []byte) []byte {
	bound := append(make([]byte, 0, len(key)+16), pieceSpace)
	for _, b := range key {
		bound = append(bound, b)
		if b == 0 {
			bound = append(bound, 0xff)
		}
	}
	return bound
}

func pieceKey(key []byte, index int) []byte {
	return binary.BigEndian.AppendUint16(append(pieceBound(key), 0, 0), uint16(index&math.MaxUint16))
}

func piecesOf(key []byte) sinks.Range {
	end := append(pieceBound(key), 0, 1)
	return sinks.Range{From: end[:len(end)-1], To: end}
}

func piecesIn(keys sinks.Range) sinks.Range {
	if keys.To == nil {
		return sinks.Range{From: pieceBound(keys.From), To: []byte{pieceSpace + 1}}
	}
	return sinks.Range{From: pieceBound(keys.From), To: pieceBound(keys.To)}
}

// packPiece compresses if that saves an eighth.
func packPiece(plain []byte) []byte {
	piece := make([]byte, 1+s2.MaxEncodedLen(len(plain)))
	if size := len(s2.Encode(piece[1:], plain)); size <= len(plain)-len(plain)/8 {
		piece[0] = tagCompressed
		return piece[:1+size]
	}
	return append(append(piece[:0], tagPlain), plain...)
}

func unpackPiece(plain, piece []byte) bool {
	if len(piece) == 0 {
		return false
	}
	if piece[0] == tagPlain {
		return copy(plain, piece[1:]) == len(plain)
	}
	if size, err := s2.DecodedLen(piece[1:]); err != nil || size != len(plain) {
		return false
	}
	_, err := s2.Decode(plain, piece[1:])
	return err == nil
}

// assemble takes at least as many pieces as the head calls for. An absent head gives nil.
func assemble(head []byte, pieces [][]byte) ([]byte, error) {
	if len(head) == 0 {
		return nil, nil
	}
	if head[0] == tagPlain {
		return head[1:], nil
	}
	value := make([]byte, chunkedLength(head))
	for i := range pieceCount(head) {
		if !unpackPiece(value[i*pieceSize:min((i+1)*pieceSize, len(value))], pieces[i]) {
			return nil, ErrDamaged
		}
	}
	if !bytes.Equal(headOf(value), head) {
		return nil, ErrDamaged
	}
	return value, nil
}

// Beneath returns the ranges of the store beneath that hold a range of keys.
func Beneath(keys sinks.Range) [2]sinks.Range {
	return [2]sinks.Range{rules.Space{headSpace}.Range(keys), piecesIn(keys)}
}
