package oldtopology

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

// sampleSize is how many glimpses a witness keeps. Stored samples of this size are taken to be incomplete.
const sampleSize = 256

// Glimpse is what a sample keeps of a record. A router's holds only the connection.
type Glimpse struct {
	Counts Counts
	// Connection is a hash of the addresses and ports.
	Connection uint32
	// Sensor is a hash of the logger's name, or zero.
	Sensor uint32
	// Second counts from the start of the window. If it is negative, the record was summed in the window before.
	Second int16
	Part   Part
	// Reversed says that the record was summed with its ends the other way round, and so in another family.
	Reversed bool
	witness  uint32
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
		cmp.Compare(g.Counts.Packets, other.Counts.Packets), cmp.Compare(bit(g.Reversed), bit(other.Reversed)))
}

// Samples keeps, for each witness, the glimpses whose connections have the lowest hashes. Every logger of a connection
// gives it the same hash, so samples can be compared, and they come out the same in any order of merging.
type Samples struct {
	glimpses []Glimpse
	spare    []Glimpse
	// The first settled glimpses are sorted by witness, and starts says where those of each begin.
	settled int
	starts  []uint32
}

// Len is the number of glimpses held.
func (s *Samples) Len() int { return len(s.glimpses) }

// Reset forgets all, keeping the memory.
func (s *Samples) Reset() {
	*s = Samples{glimpses: s.glimpses[:0], spare: s.spare[:0], starts: s.starts[:0]}
}

// Add offers a glimpse to the sample of a witness.
func (s *Samples) Add(witness uint32, g Glimpse) {
	const fewGlimpses = 1 << 16
	if known := s.of(witness); len(known) == sampleSize && g.Connection > known[sampleSize-1].Connection {
		return
	}
	g.witness = witness
	s.glimpses = append(Roomy(s.glimpses), g)
	if len(s.glimpses) > 4*s.settled+fewGlimpses {
		s.settle()
	}
}

// of returns a witness's sample as of the last settle.
func (s *Samples) of(witness uint32) []Glimpse {
	if int(witness)+1 >= len(s.starts) {
		return nil
	}
	return s.glimpses[s.starts[witness]:s.starts[witness+1]]
}

// settle sorts each sample and cuts it to size.
func (s *Samples) settle() {
	if s.settled == len(s.glimpses) {
		return
	}
	ends := s.groupByWitness()
	s.glimpses = s.glimpses[:0]
	first := uint32(0)
	for witness, end := range ends {
		sample := s.spare[first:end]
		first = end
		slices.SortFunc(sample, Glimpse.compare)
		if len(sample) > 0 && sample[0].Counts == (Counts{}) { // a router's sample is a set
			sample = slices.Compact(sample)
		}
		s.starts[witness] = uint32(len(s.glimpses))
		s.glimpses = append(s.glimpses, sample[:min(len(sample), sampleSize)]...)
	}
	s.settled = len(s.glimpses)
	s.starts = append(s.starts, uint32(s.settled))
}

// groupByWitness is a counting sort into spare. It returns, in the memory of starts, where each witness's glimpses end.
func (s *Samples) groupByWitness() []uint32 {
	var last uint32
	for i := range s.glimpses {
		last = max(last, s.glimpses[i].witness)
	}
	s.starts = append(s.starts[:0], make([]uint32, last+1)...)
	for i := range s.glimpses {
		s.starts[s.glimpses[i].witness]++
	}
	var total uint32
	for witness, count := range s.starts {
		s.starts[witness] = total
		total += count
	}
	s.spare = slices.Grow(s.spare[:0], len(s.glimpses))[:len(s.glimpses)]
	for _, g := range s.glimpses {
		s.spare[s.starts[g.witness]] = g
		s.starts[g.witness]++
	}
	return s.starts
}

// wordsInGlimpse is how many words of Witness.glimpses each connection has.
const wordsInGlimpse = 4

// reversedBit lies above the second and the part in the first of them.
const reversedBit = 1 << 12

func (e *SumsEncoder) encodeSample(to *messages.Witness, sample []Glimpse) {
	if len(sample) == 0 {
		return
	}
	to.Connections = carve(&e.spareConnections, len(sample))
	for i := range sample {
		to.Connections[i] = sample[i].Connection
	}
	if sample[0].Counts == (Counts{}) {
		return
	}
	to.Glimpses = carve(&e.spareWords, wordsInGlimpse*len(sample))[:0]
	for _, g := range sample {
		when := bit(g.Reversed)*reversedBit | uint64(g.Second+WindowSeconds)<<2 | uint64(g.Part)
		to.Glimpses = append(to.Glimpses, when, uint64(g.Sensor), g.Counts.Bytes, g.Counts.Packets)
	}
}

func glimpsesOf(w *messages.Witness) iter.Seq[Glimpse] {
	return func(yield func(Glimpse) bool) {
		for i, connection := range w.Connections {
			g := Glimpse{Connection: connection}
			if len(w.Glimpses) > 0 {
				words := w.Glimpses[wordsInGlimpse*i:]
				g.Second = int16(words[0]%reversedBit>>2) - WindowSeconds
				g.Reversed = words[0]&reversedBit != 0
				g.Part = Part(words[0] & 3)
				g.Sensor = uint32(words[1])
				g.Counts = Counts{Bytes: words[2], Packets: words[3]}
			}
			if !yield(g) {
				return
			}
		}
	}
}

// noCutoff is above every hash of a connection.
const noCutoff = math.MaxUint32 + 1

// cutoff returns the hash below which a sorted sample with room for so many lacks nothing.
func cutoff(connections []uint32, room int) uint64 {
	if len(connections) < room {
		return noCutoff
	}
	return uint64(connections[room-1])
}
