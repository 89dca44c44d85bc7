package topology

import "github.com/svcmap/svcmap/internal/base/saturate"

// Counts is an amount of traffic. In a denied row, Packets counts attempts.
type Counts struct{ Bytes, Packets uint64 }

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Bytes = saturate.Add(c.Bytes, other.Bytes)
	c.Packets = saturate.Add(c.Packets, other.Packets)
}

// Exceeds orders counts by bytes, and then by packets.
func (c Counts) Exceeds(other Counts) bool {
	return c.Bytes > other.Bytes || c.Bytes == other.Bytes && c.Packets > other.Packets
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

// Less subtracts, down to zero.
func (c Counts) Less(other Counts) Counts {
	return Counts{Bytes: c.Bytes - min(c.Bytes, other.Bytes), Packets: c.Packets - min(c.Packets, other.Packets)}
}

// AppendEnds adds the counts of one row to those of a block.
func AppendEnds(counts []uint64, e *Ends) []uint64 {
	return append(counts, e[AtCaller].Bytes, e[AtCaller].Packets, e[AtCallee].Bytes, e[AtCallee].Packets)
}

// EndsAt reads the counts of one row of a block.
func EndsAt(counts []uint64, index int) Ends {
	c := counts[4*index:][:4]
	return Ends{{Bytes: c[0], Packets: c[1]}, {Bytes: c[2], Packets: c[3]}}
}
