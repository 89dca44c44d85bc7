package topology

import (
	"encoding/binary"
	"encoding/hex"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// MaxName bounds, in bytes, a name that an input gives. A key in the store holds up to two names.
const MaxName = 255

// Shorten cuts text that is over the limit, and ends it in a hash of the whole, so that different names stay apart.
// Results are stored, so it must never change.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return string(AppendShortened(nil, []byte(text), limit))
}

// AppendShortened appends text, which must be over the limit, as Shorten gives it.
func AppendShortened(to, text []byte, limit int) []byte {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], xxh3.Hash(text))
	kept := text[:limit-len("~")-hex.EncodedLen(len(hash))]
	for len(kept) > 0 { // as bytes.ToValidUTF8, which would allocate
		letter, size := utf8.DecodeRune(kept)
		if letter != utf8.RuneError || size > 1 {
			to = append(to, kept[:size]...)
		}
		kept = kept[size:]
	}
	to = append(to, '~')
	return hex.AppendEncode(to, hash[:])
}

// unstorableName is the length from which a name could keep a sheet from being stored. Format 1 took such names from
// records, and then failed every round.
const unstorableName = 1500

// Storable shortens such a name as a source now does.
func Storable(endpoint string) string {
	if len(endpoint) < unstorableName || len(Endpoint(endpoint).Name()) < unstorableName {
		return endpoint
	}
	e := Endpoint(endpoint)
	zone, network := e.Place()
	return string(NewEndpoint(e.Kind(), Shorten(e.Name(), MaxName), zone, Shorten(network, MaxName)))
}
