package traces

import (
	"encoding/binary"
	"slices"
)

// Keys holds, sorted, half of a trace's hash and the number of a block that holds it.
type Keys []uint64

// Encode returns the stored form.
func (k Keys) Encode() []byte {
	stored := make([]byte, 0, 8*len(k))
	for _, key := range k {
		stored = binary.BigEndian.AppendUint64(stored, key)
	}
	return stored
}

// DecodeKeys reads the stored form.
func DecodeKeys(stored []byte) Keys {
	keys := make(Keys, len(stored)/8)
	for i := range keys {
		keys[i] = binary.BigEndian.Uint64(stored[8*i:])
	}
	return keys
}

// Blocks notes all the blocks that the keys lead to.
func (k Keys) Blocks(blocks map[uint32]bool) {
	for _, key := range k {
		blocks[uint32(key)] = true
	}
}

// find gallops, so that it is quick both for a few hashes among many keys and for as many as there are keys.
func (k Keys) find(hashes []uint32, blocks map[uint32]bool) {
	for _, hash := range hashes {
		least := uint64(hash) << 32
		bound := 1
		for bound < len(k) && k[bound] < least {
			bound *= 2
		}
		i, _ := slices.BinarySearch(k[:min(bound, len(k))], least)
		for k = k[i:]; len(k) > 0 && hashOf(k[0]) == hash; k = k[1:] {
			blocks[uint32(k[0])] = true
		}
		if len(k) == 0 {
			return
		}
	}
}

// Index holds the keys of many runs in a few lists, each under half as long as the one before.
type Index []Keys

// Add takes the keys of a run.
func (x *Index) Add(keys Keys) {
	lists := *x
	for len(lists) > 0 && 2*len(keys) >= len(lists[len(lists)-1]) {
		last := len(lists) - 1
		keys = mergeKeys(lists[last], keys)
		lists = slices.Delete(lists, last, last+1)
	}
	lists = append(lists, keys)
	*x = lists
}

// Bytes is the memory that the index takes.
func (x Index) Bytes() (bytes int) {
	for _, keys := range x {
		bytes += 8 * len(keys)
	}
	return bytes
}

func mergeKeys(a, b Keys) Keys {
	merged := make(Keys, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0] <= b[0] {
			merged = append(merged, a[0])
			a = a[1:]
		} else {
			merged = append(merged, b[0])
			b = b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
