package topology

import "github.com/zeebo/xxh3"

// LinkIndex numbers the links of one node. It knows them by hash, which takes a third of the time of an Interner.
type LinkIndex struct {
	Links   []Link
	numbers map[uint64]uint32
}

// Number returns the link's place in Links.
func (x *LinkIndex) Number(link *Link) uint32 {
	hash := link.hash()
	number, known := x.numbers[hash]
	if !known {
		if x.numbers == nil {
			x.numbers = map[uint64]uint32{}
		}
		number = uint32(len(x.Links))
		x.numbers[hash] = number
		x.Links = append(Roomy(x.Links), *link)
	}
	return number
}

func (l *Link) hash() uint64 {
	hash := Mix(xxh3.HashString(string(l.Caller))+l.traits(), xxh3.HashString(string(l.Callee)))
	if l.detailed() {
		hash = Mix(hash+xxh3.HashString(string(l.Via))+uint64(l.Doubts), Mix(l.Pair, l.Observer))
	}
	return hash
}
