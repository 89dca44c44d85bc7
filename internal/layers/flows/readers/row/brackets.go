package row

import (
	"encoding/binary"
	"math/bits"
)

// NextBracket returns the place of the first bracket or brace that is in no string, or -1. The JSON must start outside
// a string. Between brackets it only counts quotes, a word at a time, so that strings cost no branches.
func NextBracket(json []byte) int {
	var quotes uint64 // an odd number of bits within a string
	for at := 0; at < len(json); at++ {
		for ; at+8 <= len(json); at += 8 {
			word := binary.LittleEndian.Uint64(json[at:])
			folded := word & (0x5f * eachByte)
			quoted := equal(word, '"')
			if stops := (folded + 0x25*eachByte) &^ (folded + 0x22*eachByte) & highBits; stops != 0 { // [ \ ] { | }
				quotes ^= quoted & (stops ^ (stops - 1))
				at += bits.TrailingZeros64(stops) >> 3
				break
			}
			quotes ^= quoted
		}
		if at == len(json) {
			break
		}
		switch char, inString := json[at], bits.OnesCount64(quotes)&1 == 1; {
		case char == '"':
			quotes ^= 1
		case char == '\\':
			at++
		case !inString && (char|0x20 == '{' || char|0x20 == '}'):
			return at
		}
	}
	return -1
}

// equal sets the high bit of each byte of word that is char.
func equal(word, char uint64) uint64 {
	word ^= char * eachByte
	return ^((word&^highBits + 0x7f*eachByte) | word) & highBits
}
