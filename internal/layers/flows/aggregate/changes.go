package aggregate

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// What may have changed in a row.
const (
	countsChanged uint8 = 1 << iota
	// evidenceChanged means that the deciders must hear of the row.
	evidenceChanged
	// endsChanged means that the sheets of both its ends must be made again, whatever its links now are.
	endsChanged
)

// fewRows is the share of the rows, as a divisor, up to which finding their nodes costs less than deriving all.
const fewRows = 16

// changes records what has been added to totals since they were derived. Its methods do nothing for nil.
type changes struct {
	// whole is set if every sheet is to be made, and unheard if the deciders are to hear all the evidence.
	whole, unheard bool
	// flags goes by the place of the row, and rows lists those that have any.
	flags []uint8
	rows  []uint32
	// before holds those rows as they were, but for new ones.
	before []Row
	// sampled holds the observations whose samples may have grown.
	sampled  []uint32
	holdings []Holding
	namings  map[named]struct{}
}

func (c *changes) recording() bool { return c != nil && !c.unheard }

// note is given a row before it changes.
func (c *changes) note(place uint32, row *Row, flags uint8) {
	if int(place) >= len(c.flags) {
		c.flags = append(c.flags, make([]uint8, int(place)+1-len(c.flags))...)
	}
	if c.flags[place] == 0 {
		c.rows = append(c.rows, place)
		if !c.whole && !row.empty() {
			c.before = append(c.before, *row)
		}
	}
	c.flags[place] |= flags
}

// empty reports whether nothing has been added to the row yet.
func (r *Row) empty() bool { return r.PortUse == PortUse{} && r.Ends == topology.Ends{} }

// addRows is Table.AddAll for rows whose changes are recorded.
func (c *changes) addRows(t *Table, rows []Row) {
	var places [batchRows]uint32
	t.find(rows, &places)
	for i := range rows {
		row := &t.Rows[places[i]]
		before := *row
		row.add(&rows[i])
		flags := countsChanged
		// The ports of a row whose direction is known bear on nothing.
		portsMatter := row.Basis >= topology.ByRepeatedPort && !row.Basis.Failed()
		if before.empty() || row.Times != before.Times || portsMatter && row.PortUse != before.PortUse {
			flags |= evidenceChanged
		}
		c.note(places[i], &before, flags)
	}
	if len(c.rows) > batchRows && len(c.rows)*fewRows > len(t.Rows) {
		c.whole = true
		c.before = nil
	}
}

func (c *changes) noteSample(observation uint32) {
	if c.recording() {
		c.sampled = append(c.sampled, observation)
	}
}

func (c *changes) noteHoldings(holdings []Holding) {
	if c.recording() {
		c.holdings = append(c.holdings, holdings...)
	}
}

func (c *changes) noteNaming(key named) {
	if !c.recording() {
		return
	}
	if c.namings == nil {
		c.namings = map[named]struct{}{}
	}
	c.namings[key] = struct{}{}
}

// rowsWith lists, in order, the rows that have any of these flags.
func (c *changes) rowsWith(flags uint8) []uint32 {
	rows := slices.DeleteFunc(slices.Clone(c.rows), func(row uint32) bool { return c.flags[row]&flags == 0 })
	slices.Sort(rows)
	return rows
}

// reset costs as much as the changes did, whatever the size of the totals.
func (c *changes) reset() {
	for _, row := range c.rows {
		c.flags[row] = 0
	}
	*c = changes{flags: c.flags}
}

func (c *changes) bytes() int {
	return cap(c.flags) + 4*(cap(c.rows)+cap(c.sampled)) + rowBytes*cap(c.before) + 16*cap(c.holdings) + 32*len(c.namings)
}
