package rules

import (
	"errors"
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

// SpaceIn reads the space from a flat key. It fails for a key that SpaceOf did not begin.
func SpaceIn(flat []byte) (sinks.Space, error) {
	var names [2]string
	for i := range names {
		if len(flat) == 0 || len(flat) <= 1+int(flat[0]) {
			return sinks.Space{}, errors.New("a stored key is malformed")
		}
		end := 1 + int(flat[0])
		names[i] = string(flat[1:end])
		flat = flat[end:]
	}
	return sinks.Space{Namespace: names[0], ID: names[1]}, nil
}

// Spaces lists the spaces of a flat map. Seek returns the first key from one on, or nil.
func Spaces(seek func(from []byte) ([]byte, error)) (spaces []sinks.Space, err error) {
	for from := []byte{}; ; {
		key, err := seek(from)
		if err != nil || key == nil {
			return spaces, err
		}
		space, err := SpaceIn(key)
		if err != nil {
			return nil, err
		}
		spaces = append(spaces, space)
		from = Flat(sinks.Span{Space: space}).To
	}
}

// Flat is the flat form of a span.
func Flat(span sinks.Span) sinks.Range { return SpaceOf(span.Namespace, span.ID).Range(span.Keys) }
