package rules

import (
	"bytes"

	"github.com/svcmap/svcmap/sinks"
)

// PageBytes is the size at which a page ends early, so that a scan of large values needs little memory.
const PageBytes = 4 << 20

// Contains reports whether the key is in the range.
func Contains(keys sinks.Range, key []byte) bool {
	return bytes.Compare(keys.From, key) <= 0 && (keys.To == nil || bytes.Compare(key, keys.To) < 0)
}

// IsEmpty reports whether the range ends where it starts, or earlier.
func IsEmpty(keys sinks.Range) bool {
	return !Contains(keys, keys.From)
}

// IsSingle reports whether the range can hold no key but its From.
func IsSingle(keys sinks.Range) bool {
	n := len(keys.From)
	return len(keys.To) == n+1 && keys.To[n] == 0 && bytes.HasPrefix(keys.To, keys.From)
}
