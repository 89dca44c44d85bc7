package aggregate

import (
	"cmp"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Glimpse is what the sample of a family keeps of a record.
type Glimpse struct {
	Counts topology.Counts
	// Connection is a hash of the addresses and ports.
	Connection uint32
	// Sensor is a hash of the logger's name, or zero.
	Sensor uint32
	// Second counts from the start of the window. If it is negative, the record was summed in the window before.
	Second int16
	Part   Part
	// Reversed says that the record was summed with its ends the other way round, and so in another family.
	Reversed bool
}

// summedElsewhere reports whether the record is in the sample only to be compared with.
func (g *Glimpse) summedElsewhere() bool { return g.Second < 0 || g.Reversed }

// Part says whose packets a record of both directions holds. The values are stored.
type Part uint8

// The parts.
const (
	BothWays Part = iota
	FromCaller
	FromCallee
	parts
)

func (g Glimpse) compare(other Glimpse) int {
	if g.Connection != other.Connection {
		return cmp.Compare(g.Connection, other.Connection)
	}
	return cmp.Or(cmp.Compare(g.Second, other.Second), cmp.Compare(g.Sensor, other.Sensor),
		cmp.Compare(g.Part, other.Part), cmp.Compare(g.Counts.Bytes, other.Counts.Bytes),
		cmp.Compare(g.Counts.Packets, other.Counts.Packets), cmp.Compare(topology.Bit(g.Reversed), topology.Bit(other.Reversed)))
}

// A glimpse is packed alike in memory and in the store, so that samples are merged by copying. It has three words: the
// connection, its traits, and the low half of its bytes. Flags in the traits announce more.
const (
	secondShift  = 2
	reversedFlag = 1 << 12
	// sensorFlag adds a word for the sensor.
	sensorFlag = 1 << 13
	// largeFlag adds three: the high half of the bytes, and both halves of the packets.
	largeFlag = 1 << 14
	// packetsShift is where the traits hold the packets of any other glimpse.
	packetsShift = 15

	leastGlimpseWords = 3
	mostGlimpseWords  = 7
)

// glimpseWords is the size of the glimpse with which the words begin.
func glimpseWords(words []uint32) int {
	return leastGlimpseWords + int(words[1]/sensorFlag%2+3*(words[1]/largeFlag%2))
}

func (g *Glimpse) appendTo(words []uint32) []uint32 {
	large := g.Counts.Bytes>>32|g.Counts.Packets>>(32-packetsShift) != 0
	flags := topology.Bit(g.Reversed)*reversedFlag | topology.Bit(g.Sensor != 0)*sensorFlag | topology.Bit(large)*largeFlag
	traits := uint32(g.Part) | uint32(g.Second+topology.WindowSeconds)<<secondShift | uint32(flags)
	words = append(words, g.Connection, traits|uint32(g.Counts.Packets)<<packetsShift, uint32(g.Counts.Bytes))
	if g.Sensor != 0 {
		words = append(words, g.Sensor)
	}
	if large {
		words = append(words, uint32(g.Counts.Bytes>>32), uint32(g.Counts.Packets), uint32(g.Counts.Packets>>32))
	}
	return words
}

func appendGlimpses(glimpses []Glimpse, words []uint32) []Glimpse {
	for ; len(words) > 0; words = words[glimpseWords(words):] {
		traits := words[1]
		g := Glimpse{
			Connection: words[0],
			Counts:     topology.Counts{Bytes: uint64(words[2]), Packets: uint64(traits >> packetsShift)},
			Second:     int16(traits%reversedFlag>>secondShift) - topology.WindowSeconds,
			Part:       Part(traits % (1 << secondShift)),
			Reversed:   traits&reversedFlag != 0,
		}
		more := words[leastGlimpseWords:]
		if traits&sensorFlag != 0 {
			g.Sensor = more[0]
			more = more[1:]
		}
		if traits&largeFlag != 0 {
			g.Counts.Bytes |= uint64(more[0]) << 32
			g.Counts.Packets = uint64(more[1]) | uint64(more[2])<<32
		}
		glimpses = append(glimpses, g)
	}
	return glimpses
}
