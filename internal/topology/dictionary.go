package topology

import "github.com/zeebo/xxh3"

// Dictionary numbers endpoints and witnesses, so that rows hold no pointers. Tables may share one.
type Dictionary struct {
	Endpoints Interner[Endpoint]
	Witnesses Interner[Witness]
}

// NewDictionary returns a dictionary in which the zero Witness has number 0.
func NewDictionary() *Dictionary {
	d := &Dictionary{}
	d.Witnesses.ID(Witness{})
	return d
}

// Interner numbers values in the order in which it first sees them.
type Interner[T comparable] struct {
	Values []T
	ids    map[T]uint32
}

// ID returns the value's number.
func (in *Interner[T]) ID(value T) uint32 {
	id, known := in.ids[value]
	if !known {
		if in.ids == nil {
			in.ids = map[T]uint32{}
		}
		id = uint32(len(in.Values))
		in.ids[value] = id
		in.Values = append(in.Values, value)
	}
	return id
}

// Append numbers a value without looking for it, for callers that know it to be new or can bear a repeat.
func (in *Interner[T]) Append(value T) uint32 {
	in.Values = append(in.Values, value)
	return uint32(len(in.Values) - 1)
}

// LinkIndex numbers the links of one node. It knows them by hash, which takes a third of the time of an Interner.
type LinkIndex struct {
	Links   []Link
	numbers map[uint64]uint32
}

// Number returns the link's place in Links.
func (x *LinkIndex) Number(link *Link) uint32 {
	hash := Mix(xxh3.HashString(string(link.Caller))+link.traits(), xxh3.HashString(string(link.Callee)))
	if link.Via != "" || link.Observer != 0 {
		hash = Mix(hash+xxh3.HashString(string(link.Via)), Mix(link.Pair, link.Observer))
	}
	number, known := x.numbers[hash]
	if !known {
		if x.numbers == nil {
			x.numbers = map[uint64]uint32{}
		}
		number = uint32(len(x.Links))
		x.numbers[hash], x.Links = number, append(x.Links, *link)
	}
	return number
}
