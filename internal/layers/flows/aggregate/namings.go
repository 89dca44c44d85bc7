package aggregate

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Naming says that records of one window gave an address a name. Holder indexes a Dictionary.
type Naming struct {
	Address [16]byte
	Holder  uint32
	Times   Times
}

type named struct {
	address [16]byte
	holder  uint32
}

// AddNaming adds a name that records carried.
func (e *SumsEncoder) AddNaming(n Naming) {
	name, known := e.names[n.Holder]
	if !known {
		if e.names == nil {
			e.names = map[uint32]uint64{}
		}
		name = uint64(len(e.Sums.Names))
		e.names[n.Holder] = name
		e.Sums.Names = append(e.Sums.Names, string(e.from.Endpoints.Values[n.Holder]))
	}
	e.Sums.Namings = append(appendAddress(e.Sums.Namings, n.Address), (name<<secondBits|uint64(n.Times.left))<<secondBits|uint64(n.Times.until))
}

// namingsOf yields the namings of sums, with their holders numbered anew.
func namingsOf(sums *messages.Sums, endpoints *topology.Interner[topology.Endpoint]) iter.Seq[Naming] {
	return func(yield func(Naming) bool) {
		holders := make([]uint32, len(sums.Names))
		for i, name := range sums.Names {
			holders[i] = endpoints.ID(topology.Endpoint(name))
		}
		for words := range slices.Chunk(sums.Namings, 3) {
			times := Times{left: uint16(words[2] >> secondBits & secondMask), until: uint16(words[2] & secondMask)}
			if !yield(Naming{Address: addressOf(words), Holder: holders[words[2]>>(2*secondBits)], Times: times}) {
				return
			}
		}
	}
}

func appendAddress(words []uint64, address [16]byte) []uint64 {
	return append(words, binary.BigEndian.Uint64(address[:]), binary.BigEndian.Uint64(address[8:]))
}

func addressOf(words []uint64) (address [16]byte) {
	binary.BigEndian.PutUint64(address[:], words[0])
	binary.BigEndian.PutUint64(address[8:], words[1])
	return address
}
