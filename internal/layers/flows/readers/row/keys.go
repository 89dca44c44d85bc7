package row

import (
	"encoding/binary"
	"strings"
)

// Keys gives a column to each wanted key of a JSON object. Keys match as by AppendName.
//
// A key within an object is written as a path, "outer/inner". Of an array, a path takes the first element.
type Keys struct {
	// Names holds the name of each column. Only every other one is used, since values do not follow one another.
	Names []string
	top   *level
	// empty is the starts, from column 2 on, of a row with no values.
	empty []byte
}

// level is what is wanted of a value: the whole of it, some of its members, or both.
type level struct {
	column  Column
	members map[string]*level
}

// NewKeys lists the wanted keys, of which there may be MaxCells/2.
func NewKeys(paths ...string) *Keys {
	keys := &Keys{top: &level{members: map[string]*level{}}}
	for _, path := range paths {
		keys.Add(path)
	}
	return keys
}

// Add returns the column of a key, which is wanted from now on. Keys must not change once a Row has used them.
func (k *Keys) Add(path string) Column {
	at := k.top
	for key := range strings.SplitSeq(path, "/") {
		if at.member(key) == nil {
			if at.members == nil {
				at.members = map[string]*level{}
			}
			at.members[plainName(key)] = &level{}
		}
		at = at.member(key)
	}
	if at.column == 0 {
		at.column = Column(len(k.Names) + 2)
		k.Names = append(k.Names, "", strings.ReplaceAll(path, "/", "."))
		k.empty = binary.LittleEndian.AppendUint32(k.empty, 1<<16)
	}
	return at.column
}

// AddAny is Add for a key that has several names. Where an object has more than one, the last counts.
func (k *Keys) AddAny(names ...string) Column {
	column := k.Add(names[0])
	for _, name := range names[1:] {
		k.top.members[plainName(name)] = k.top.member(names[0])
	}
	return column
}

// AddDotted is Add for a name such as "source.ip", which may be one key, or a key within an object for each part.
func (k *Keys) AddDotted(name string) Column {
	column := k.Add(strings.ReplaceAll(name, ".", "/"))
	if k.top.member(name) == nil {
		k.top.members[plainName(name)] = &level{column: column}
	}
	return column
}

// Unwrap makes the members of the object under a key count as those of the object round it.
func (k *Keys) Unwrap(key string) { k.top.members[plainName(key)] = k.top }

// Column returns the column of a key of the outermost object, or 0.
func (k *Keys) Column(key string) Column {
	if wanted := k.top.member(key); wanted != nil {
		return wanted.column
	}
	return 0
}

// member takes the members of a search hit's _source for those of the hit.
func (l *level) member(key string) *level {
	if key == "_source" {
		return &level{members: l.members}
	}
	return l.members[plainName(key)]
}

func plainName(key string) string { return string(AppendName(nil, []byte(key))) }
