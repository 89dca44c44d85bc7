package aggregate

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/messages"
)

// How many seconds apart two records of the same addresses and ports may start.
const (
	// repeatSeconds makes them one connection. A port is hardly ever used again so soon.
	repeatSeconds = 2
	// suspectSeconds leaves that open, if their counts are equal.
	suspectSeconds = 9
	// namedSeconds makes them one connection if they name different sensors.
	namedSeconds = 30
)

// Reach is how many seconds later another record may repeat this one.
func (g *Glimpse) Reach() int16 {
	if g.Sensor != 0 {
		return namedSeconds
	}
	return suspectSeconds
}

// repeats is the records of one connection, in order of time.
type repeats []Glimpse

// takes reports whether a later record of the same addresses and ports is of this connection.
func (r repeats) takes(g *Glimpse) bool {
	gap := g.Second - r[0].Second
	if g.Sensor == 0 || r[0].Sensor == 0 {
		return gap <= repeatSeconds
	}
	i := slices.IndexFunc(r, func(known Glimpse) bool { return known.Sensor == g.Sensor })
	return i < 0 && gap <= namedSeconds || i >= 0 && r[i] == *g
}

// views is the most that any record of a connection holds of each part.
type views [parts]topology.Counts

func (most *views) add(g *Glimpse) {
	if g.Counts.Exceeds(most[g.Part]) {
		most[g.Part] = g.Counts
	}
}

// traffic is the fullest view. Where routes differ by direction, that is two halves together.
func (most *views) traffic() topology.Counts {
	halves := most[FromCaller]
	halves.Add(most[FromCallee])
	if halves.Exceeds(most[BothWays]) {
		return halves
	}
	return most[BothWays]
}

// due is the traffic that no other window or family has counted.
func (r repeats) due() topology.Counts {
	var all, elsewhere views
	for i := range r {
		all.add(&r[i])
		if r[i].summedElsewhere() {
			elsewhere.add(&r[i])
		}
	}
	return all.traffic().Less(elsewhere.traffic())
}

// unlike reports whether records with no sensor differ so much that they may be two connections after all.
func (r repeats) unlike() bool {
	return slices.ContainsFunc(r, func(g Glimpse) bool {
		small := min(g.Counts.Bytes, r[0].Counts.Bytes)
		large := max(g.Counts.Bytes, r[0].Counts.Bytes)
		return g.Sensor == 0 && g.Part == r[0].Part && small < large/2
	})
}

// resembles reports whether a later connection may be this one, as a sensor with a wrong clock logged it.
func (r repeats) resembles(later repeats) bool {
	a := &r[0]
	b := &later[0]
	return (a.Sensor == 0 || b.Sensor == 0) && a.Counts == b.Counts && b.Second-a.Second <= suspectSeconds
}

// connectionsIn divides the glimpses of one set of addresses and ports. It reuses the memory of found.
func connectionsIn(found []repeats, glimpses []Glimpse) []repeats {
	for i := range glimpses {
		if at := slices.IndexFunc(found, func(r repeats) bool { return r.takes(&glimpses[i]) }); at >= 0 {
			found[at] = append(found[at], glimpses[i])
		} else {
			found = append(found, glimpses[i:i+1:i+1])
		}
	}
	return found
}

// census is what a family's sample says of its repeats.
type census struct {
	// logged is the traffic of the sampled records, and due the part of it that counts.
	logged, due topology.Counts
	complete    bool
	// copies is how many equal records each connection has, unless that varies.
	copies int
	varies bool
	doubts flow.Doubts
}

func takeCensus(sample []Glimpse) census {
	below := uint64(noCutoff)
	if len(sample) == sampleSize {
		below = uint64(sample[sampleSize-1].Connection)
	}
	c := census{complete: below == noCutoff}
	var found []repeats
	var longest int
	for glimpses := range topology.Runs(sample, func(a, b Glimpse) bool { return a.Connection == b.Connection }) {
		if uint64(glimpses[0].Connection) >= below {
			break
		}
		found = connectionsIn(found[:0], glimpses)
		for i, connection := range found {
			longest = max(longest, len(connection))
			if !slices.ContainsFunc(connection, func(g Glimpse) bool { return !g.summedElsewhere() }) {
				continue
			}
			c.add(connection)
			if connection.unlike() || i > 0 && found[i-1].resembles(connection) {
				c.doubts |= flow.RepeatOrReuse
			}
		}
	}
	// The sample may be full of one connection, or of the window before, and so say nothing of this window's repeats.
	if c.copies == 0 && !c.complete && longest != 1 {
		c.doubts |= flow.RepeatsEstimated
	}
	return c
}

func (c *census) add(connection repeats) {
	c.due.Add(connection.due())
	c.copies = cmp.Or(c.copies, len(connection))
	c.varies = c.varies || c.copies != len(connection)
	for _, g := range connection {
		if !g.summedElsewhere() {
			c.logged.Add(g.Counts)
		}
		differs := g.Part != connection[0].Part || g.Counts != connection[0].Counts
		c.varies = c.varies || differs || g.summedElsewhere()
	}
}

// share returns the part of some of the family's traffic that counts.
func (c *census) share(traffic topology.Counts) topology.Counts {
	return traffic.Scale(
		func(n uint64) uint64 { return scale(n, c.due.Bytes, c.logged.Bytes) },
		func(n uint64) uint64 { return scale(n, c.due.Packets, c.logged.Packets) })
}

// exact reports whether the share of the family's whole traffic is more than an estimate.
func (c *census) exact(whole topology.Counts) bool {
	copies := uint64(c.copies)
	return c.complete || !c.varies && whole.Bytes%copies == 0 && whole.Packets%copies == 0
}

// scale returns n * part / whole, and at most n.
func scale(n, part, whole uint64) uint64 {
	if part >= whole {
		return n
	}
	high, low := bits.Mul64(n, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}

// seenConnections is an open-addressed set of connections, each below the number of its observation. The entries of other
// observations count as empty, so it is never cleared.
type seenConnections [8 * sampleSize]uint64

// anyTwice reports whether a family's sample has a connection twice. Few do, and the rest need not be unpacked.
func (s *seenConnections) anyTwice(observation uint32, sample []uint32) bool {
	if len(sample) >= leastGlimpseWords*len(s) {
		return true // no sound sample would fill the set
	}
	for ; len(sample) > 0; sample = sample[glimpseWords(sample):] {
		entry := uint64(observation)<<32 | uint64(sample[0])
		slot := sample[0] % uint32(len(s))
		for ; uint32(s[slot]>>32) == observation; slot = (slot + 1) % uint32(len(s)) {
			if s[slot] == entry {
				return true
			}
		}
		s[slot] = entry
	}
	return false
}

// recount is a window's totals without the records that repeat others.
type recount struct {
	// ends holds the rows that change, by their place. doubts goes by family.
	ends   map[int]topology.Ends
	doubts map[uint64]flow.Doubts
}

func dropRepeats(totals *messages.Sums) recount {
	r := recount{ends: map[int]topology.Ends{}, doubts: map[uint64]flow.Doubts{}}
	repeated := map[uint64]census{}
	var sample []Glimpse
	var seen seenConnections
	for n := uint32(1); int(n) <= ObservationCount(totals); n++ {
		packed := SampleAt(totals, n)
		if len(packed) < 2*leastGlimpseWords {
			continue
		}
		observation := ObservationAt(totals, n)
		if observation.Family == 0 || !seen.anyTwice(n, packed) {
			continue
		}
		sample = lowestGlimpses(sample, packed)
		c := takeCensus(sample)
		if c.doubts != 0 {
			r.doubts[observation.Family] = c.doubts
		}
		if c.due != c.logged {
			repeated[observation.Family] = c
		}
	}
	if len(repeated) == 0 {
		return r
	}
	rows := map[uint64][]int{}
	for i, observation := range totals.Observation {
		if observation == 0 {
			continue
		}
		if family := ObservationAt(totals, observation).Family; repeated[family].copies > 0 {
			rows[family] = append(rows[family], i)
		}
	}
	for family, places := range rows {
		c := repeated[family]
		if whole := r.shrink(totals, places, &c); !c.exact(whole) {
			r.doubts[family] |= flow.RepeatsEstimated
		}
	}
	return r
}

// shrink takes the repeats out of a family's rows, and returns what those held. Rounding the running total, in an order
// that no merge changes, makes the parts add up exactly.
func (r recount) shrink(totals *messages.Sums, places []int, c *census) (whole topology.Counts) {
	slices.SortFunc(places, func(a, b int) int {
		return cmp.Or(cmp.Compare(totals.OtherPorts[a], totals.OtherPorts[b]),
			cmp.Compare(totals.Traits[a], totals.Traits[b]))
	})
	for _, i := range places {
		ends := topology.EndsAt(totals.Counts, i)
		for end := range ends {
			before := c.share(whole)
			whole.Add(ends[end])
			ends[end] = c.share(whole).Less(before)
		}
		r.ends[i] = ends
	}
	return whole
}
