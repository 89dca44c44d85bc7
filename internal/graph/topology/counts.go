package topology

import (
	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Counts is an amount of traffic. In a denied row, Packets counts attempts.
//
// All that sums, divides or stores counts goes through this file. The order of the counters is stored, so a new one goes
// last. They are spelt out because the compiler keeps a struct in registers, and not an array.
type Counts struct{ Bytes, Packets uint64 }

const (
	// Counters is the number of fields of Counts.
	Counters = 2
	// CountsEach is how many numbers AppendEnds adds.
	CountsEach = 2 * Counters
)

// CountsOf returns what a record logged.
func CountsOf(r *flow.Record) Counts { return Counts{Bytes: r.Bytes, Packets: r.Packets} }

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Bytes = saturate.Add(c.Bytes, other.Bytes)
	c.Packets = saturate.Add(c.Packets, other.Packets)
}

// Exceeds orders counts by bytes, and then by packets.
func (c Counts) Exceeds(other Counts) bool {
	return c.Bytes > other.Bytes || c.Bytes == other.Bytes && c.Packets > other.Packets
}

// Less subtracts, down to zero.
func (c Counts) Less(other Counts) Counts {
	return Counts{Bytes: c.Bytes - min(c.Bytes, other.Bytes), Packets: c.Packets - min(c.Packets, other.Packets)}
}

// Scale applies to each counter one of two proportions: that of the bytes, or that of the packets.
func (c Counts) Scale(likeBytes, likePackets func(uint64) uint64) Counts {
	return Counts{Bytes: likeBytes(c.Bytes), Packets: likePackets(c.Packets)}
}

// Ends keeps apart what the caller's end and the callee's end logged, because they log the same traffic.
type Ends [2]Counts

// The indexes of Ends.
const (
	AtCaller = 0
	AtCallee = 1
)

// Add adds other to e.
func (e *Ends) Add(other Ends) {
	e[AtCaller].Add(other[AtCaller])
	e[AtCallee].Add(other[AtCallee])
}

// GatherAtCaller moves all traffic to the caller's end.
func (e *Ends) GatherAtCaller() {
	e[AtCaller].Add(e[AtCallee])
	e[AtCallee] = Counts{}
}

// AppendEnds adds the counts of one row to those of a block.
func AppendEnds(counts []uint64, e *Ends) []uint64 {
	return append(counts, e[AtCaller].Bytes, e[AtCaller].Packets, e[AtCallee].Bytes, e[AtCallee].Packets)
}

// EndsAt reads the counts of one row of a block. Stored ones go through Refit first.
func EndsAt(counts []uint64, index int) Ends {
	c := counts[CountsEach*index:][:CountsEach]
	return Ends{{Bytes: c[0], Packets: c[1]}, {Bytes: c[2], Packets: c[3]}}
}

// Refit returns so many lists of counters, stored one after another, at this width. A version with other counters may
// have written them: those that it lacked are zero, and those that only it knew are dropped.
func Refit[T any](stored []T, lists, width int) []T {
	if len(stored) == lists*width || len(stored) == 0 || lists == 0 || len(stored)%lists != 0 {
		return stored
	}
	storedWidth := len(stored) / lists
	fitted := make([]T, lists*width)
	for i := range lists {
		copy(fitted[i*width:][:width], stored[i*storedWidth:][:storedWidth])
	}
	return fitted
}
