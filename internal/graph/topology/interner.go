package topology

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// Interner numbers values in the order in which it first sees them.
type Interner[T comparable] struct {
	Values []T
	// slots is an open-addressed index: half of a value's hash, above one more than its number. Unlike a Go map it holds
	// no pointers and no second copy of the values, and it grows without hashing them again.
	slots []uint64
	seed  maphash.Seed
	// Hash, if set, stands in for the runtime's hash, which is slow for a struct of many fields.
	Hash func(T) uint64
}

// ID returns the value's number.
func (in *Interner[T]) ID(value T) uint32 {
	if 3*len(in.Values) >= 2*len(in.slots) {
		in.index(2 * len(in.Values))
	}
	var hash uint64
	if in.Hash != nil {
		hash = in.Hash(value) >> 32
	} else {
		hash = maphash.Comparable(in.seed, value) >> 32
	}
	mask := uint64(len(in.slots) - 1)
	for i := hash; ; i++ {
		slot := &in.slots[i&mask]
		if *slot == 0 {
			*slot = hash<<32 | uint64(in.Append(value)+1)
		} else if *slot>>32 != hash || in.Values[uint32(*slot)-1] != value {
			continue
		}
		return uint32(*slot) - 1
	}
}

// Append numbers a value without looking for it, for callers that know it to be new or can bear a repeat.
func (in *Interner[T]) Append(value T) uint32 {
	in.Values = append(Roomy(in.Values), value)
	return uint32(len(in.Values) - 1)
}

// Reserve makes room for this many values in all.
func (in *Interner[T]) Reserve(values int) {
	if values > cap(in.Values) {
		in.Values = slices.Grow(in.Values, values-len(in.Values))
		in.index(values)
	}
}

func (in *Interner[T]) index(values int) {
	old := in.slots
	size := 1 << bits.Len(uint(max(values+values/2, 4)))
	if size <= len(old) {
		return
	}
	in.slots = make([]uint64, size)
	if old == nil {
		in.seed = maphash.MakeSeed()
	}
	mask := uint64(size - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := slot >> 32
		for in.slots[i&mask] != 0 {
			i++
		}
		in.slots[i&mask] = slot
	}
}

// Roomy doubles a full slice. Append would grow a large one by many small steps, and allocate five times its size.
func Roomy[T any](items []T) []T { return RoomFor(items, 1) }

// RoomFor is Roomy for several more items.
func RoomFor[T any](items []T, more int) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return append(make([]T, 0, max(2*len(items), len(items)+more)), items...)
}
