package rules

import (
	"slices"

	"github.com/svcmap/svcmap/sinks"
)

// Space is the prefix that sets the keys of one id apart in a flat sorted map.
type Space []byte

// SpaceOf takes validated names. Each follows its length, so that no space is a prefix of another, and the last byte
// is zero, so that every space has an upper bound.
func SpaceOf(namespace, id string) Space {
	space := make(Space, 0, len(namespace)+len(id)+3)
	for _, name := range []string{namespace, id} {
		space = append(append(space, byte(len(name)&sinks.MaxNameSize)), name...)
	}
	return append(space, 0)
}

// Key is the flat form of a key.
func (s Space) Key(key []byte) []byte {
	return slices.Concat(s, key)
}

// Range is the flat form of a range. Neither of its bounds is open.
func (s Space) Range(keys sinks.Range) sinks.Range {
	if keys.To == nil {
		return sinks.Range{From: s.Key(keys.From), To: sinks.Prefix(s).To}
	}
	return sinks.Range{From: s.Key(keys.From), To: s.Key(keys.To)}
}

// Keys is the flat form of several keys.
func (s Space) Keys(keys [][]byte) [][]byte {
	flat := make([][]byte, len(keys))
	for i, key := range keys {
		flat[i] = s.Key(key)
	}
	return flat
}
