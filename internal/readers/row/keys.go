package row

import "encoding/binary"

// Keys gives a column to each wanted key of a JSON object. Keys match as by AppendName.
type Keys struct {
	// Names holds the name of each column. Only every other one is used, since values do not follow one another.
	Names   []string
	columns map[string]Column
	// short finds a key of up to 8 bytes that is spelled exactly, by its hash.
	short [256]shortKey
	// empty is the starts of a row in which every column is empty.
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
		c := Column(len(keys.Names) + 1)
		keys.Names = append(keys.Names, name, "")
		keys.columns[string(AppendName(nil, []byte(name)))] = c
		keys.empty = binary.LittleEndian.AppendUint32(keys.empty, 1<<16)
		if word := pack(name); word != 0 {
			keys.short[hashKey(word)] = shortKey{word, c}
		}
	}
	return keys
}

func hashKey(word uint64) uint8 { return uint8(word * 0x9e3779b97f4a7c15 >> 56) }

func (k *Keys) column(text *window, at, size uint16) Column {
	word := text.word(at) << (-size * 8 & 63)
	if key := &k.short[hashKey(word)]; key.word == word && size-1 < 8 {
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
