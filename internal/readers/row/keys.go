package row

import "encoding/binary"

// Keys gives a column to each wanted key of a JSON object. Keys match as by AppendName.
type Keys struct {
	// Names holds the name of each column. Only every other one is used, since values do not follow one another.
	Names   []string
	columns map[string]Column
	// short finds a key of up to 8 bytes that is spelled exactly, by its hash.
	short      [256]shortKey
	multiplier uint64
	// empty is the starts, from column 2 on, of a row with no values.
	empty []byte
}

type shortKey struct {
	word   uint64
	column Column
}

// NewKeys lists the wanted keys.
func NewKeys(names ...string) *Keys {
	keys := &Keys{columns: map[string]Column{}}
	for _, name := range names {
		keys.columns[string(AppendName(nil, []byte(name)))] = Column(len(keys.Names) + 2)
		keys.Names = append(keys.Names, "", name)
		keys.empty = binary.LittleEndian.AppendUint32(keys.empty, 1<<16)
	}
	for !keys.placeShort() {
		keys.multiplier += 0x9e3779b97f4a7c15
	}
	return keys
}

// placeShort reports whether the multiplier gives each short key a place of its own.
func (k *Keys) placeShort() bool {
	clear(k.short[:])
	for _, name := range k.Names {
		if word := pack(name); word != 0 {
			place := k.place(word)
			if place.word != 0 && place.word != word {
				return false
			}
			*place = shortKey{word, k.Column(name)}
		}
	}
	return true
}

func (k *Keys) place(word uint64) *shortKey { return &k.short[word*k.multiplier>>56] }

func (k *Keys) column(text *window, at, size uint16) Column {
	word := text.word(at) << (-size * 8 & 63)
	if key := k.place(word); key.word == word && size-1 < 8 {
		return key.column
	}
	return k.spelledColumn(text[at:][:size])
}

func (k *Keys) spelledColumn(key []byte) Column {
	var plain [64]byte
	return k.columns[string(AppendName(plain[:0], key))]
}

// Column returns the column of a key, or 0.
func (k *Keys) Column(key string) Column { return k.spelledColumn([]byte(key)) }
