package rollup

import (
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Piece is the part of a block that lies in a span.
type Piece struct {
	Unit
	Part topology.Range
	// onlyKept leaves out what finer pieces give.
	onlyKept bool
}

// Cover returns the coarsest pieces that make up a span. Blocks lie only within stored. The rollups over a reopened
// period are out of date, so the pieces go down to its windows.
func Cover(span, stored topology.Range, reopened Runs) []Piece {
	c := covering{span: span, stored: stored, reopened: reopened}
	c.descend(Months, Months.Widen(stored))
	return c.pieces
}

type covering struct {
	span, stored topology.Range
	reopened     Runs
	pieces       []Piece
}

func (c *covering) descend(level Level, within topology.Range) {
	for unit := range level.Units(within.Within(c.span)) {
		whole := unit.Range()
		if whole.Within(c.stored).Empty() {
			continue
		}
		stale := len(c.reopened.Within(whole)) > 0
		if level == Hours {
			c.period(unit, whole.Within(c.span), stale)
			continue
		}
		if c.span.Covers(whole) {
			c.add(unit, whole, stale)
		}
		if stale || !c.span.Covers(whole) {
			c.descend(level-1, whole)
		}
	}
}

func (c *covering) period(unit Unit, part topology.Range, stale bool) {
	hours := topology.Range{From: Hours.Bucket(part.From + windowsPerHour - 1).From, To: Hours.Bucket(part.To).From}
	fine := Unit{Windows, unit.Start}
	c.add(unit, hours, stale)
	if stale || hours.Empty() {
		c.add(fine, part, false)
		return
	}
	c.add(fine, topology.Range{From: part.From, To: hours.From}, false)
	c.add(fine, topology.Range{From: hours.To, To: part.To}, false)
}

func (c *covering) add(unit Unit, part topology.Range, onlyKept bool) {
	if !part.Empty() {
		c.pieces = append(c.pieces, Piece{unit, part, onlyKept})
	}
}
