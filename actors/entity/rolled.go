package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// keptSums lets both sides of both ranges of a comparison stay cached, and as many windows at their ends.
const keptSums = 4

// rolledSum is the node's traffic over a span that is mostly compacted. It holds until a sheet in that changes.
type rolledSum struct {
	rolledKey
	sheets []sheet
	// read is the stored bytes that it was made from.
	read uint64
}

type rolledKey struct {
	span, stored topology.Range
	side         topology.Side
	// apart is set for one window's own sheets, which have both sides, and the slots that a sum lacks.
	apart bool
}

// eachRolled visits the sum of the selection's rolled part. A window at its end that the slots cut is not summed.
func (e *entity) eachRolled(
	ctx context.Context, s *sheets, m *messages.Selection, visit func(*sheet) error,
) (read uint64, err error) {
	whole := rolledKey{span: topology.Range{From: topology.Window(m.From), To: topology.Window(m.RolledTo)}, stored: storedOf(m), side: sideOf(m)}
	apart := func(w topology.Window) rolledKey {
		return rolledKey{span: topology.Range{From: w, To: w + 1}, stored: whole.stored, apart: true}
	}
	var head, tail rolledKey
	if cuts(slotsOf(m), whole.span.From) {
		head = apart(whole.span.From)
		whole.span.From++
	}
	if !whole.span.Empty() && cuts(slotsOf(m), whole.span.To-1) {
		whole.span.To--
		tail = apart(whole.span.To)
	}
	for _, key := range [...]rolledKey{head, whole, tail} {
		if key.span.Empty() {
			continue
		}
		sum, err := e.rolled(ctx, s, m, key)
		if err != nil {
			return 0, err
		}
		for i := range sum.sheets {
			if err := visit(&sum.sheets[i]); err != nil {
				return 0, err
			}
		}
		read += sum.read
	}
	return read, nil
}

func (e *entity) rolled(ctx context.Context, s *sheets, m *messages.Selection, key rolledKey) (*rolledSum, error) {
	var alike []*rolledSum
	for _, sum := range s.rolled {
		if sum.rolledKey == key {
			return sum, nil
		}
		if sum.apart == key.apart {
			alike = append(alike, sum)
		}
	}
	found, read, err := e.readRolled(ctx, s, m, key)
	if err != nil {
		return nil, err
	}
	if len(alike) == keptSums {
		s.forgetRolled(func(sum *rolledSum) bool { return sum == alike[0] })
	}
	sum := &rolledSum{rolledKey: key, read: read}
	for _, at := range found {
		sum.sheets = append(sum.sheets, sheet{window: key.span.From, encoded: at.Encoded})
	}
	s.rolled = append(s.rolled, sum)
	s.weight += sum.weight()
	return sum, nil
}

func (e *entity) readRolled(
	ctx context.Context, s *sheets, m *messages.Selection, key rolledKey,
) (found []rollup.Sheet, read uint64, err error) {
	if !key.apart {
		return e.sumSteps(ctx, s, m, []topology.Window{key.span.From, key.span.To})
	}
	found, err = e.env.Blocks.Windows(ctx, s.layer, e.node, key.span, key.stored)
	for i := range found {
		found[i].Encoded = slices.Clone(found[i].Encoded) // or the cache would hold its whole block
		read += storedBytes(found[i].Encoded)
	}
	return found, read, err
}

func (r *rolledSum) weight() int {
	weight := 80
	for i := range r.sheets {
		weight += r.sheets[i].weight()
	}
	return weight
}

func (s *sheets) forgetRolled(stale func(*rolledSum) bool) {
	s.rolled = slices.DeleteFunc(s.rolled, func(sum *rolledSum) bool {
		forget := stale(sum)
		if forget {
			s.weight -= sum.weight()
		}
		return forget
	})
}

// sumSteps returns a sheet for each step that has traffic, from the coarsest blocks that fit, and the bytes read.
func (e *entity) sumSteps(
	ctx context.Context, s *sheets, m *messages.Selection, cuts []topology.Window,
) (sums []rollup.Sheet, read uint64, err error) {
	reading := rollup.Reading{Layer: s.layer, Cuts: cuts, Stored: storedOf(m)}
	reading.Sides[sideOf(m)] = true
	uncompacted, err := e.env.Blocks.Uncompacted(ctx, s.layer, e.node, reading.Range())
	if err != nil {
		return nil, 0, err
	}
	for _, at := range uncompacted {
		read += storedBytes(at.Encoded)
	}
	sums, err = reading.Sum(uncompacted, func(units []rollup.Unit) (rollup.Blocks, error) {
		blocks, err := e.env.Blocks.Fetch(ctx, s.layer, e.node, units)
		for _, block := range blocks {
			read += storedBytes(block)
		}
		return blocks, err
	})
	return sums, read, err
}

// eachStep visits the sum of each of the selection's steps. They are not cached.
func (e *entity) eachStep(
	ctx context.Context, s *sheets, m *messages.Selection, visit func(*sheet) error,
) (uint64, error) {
	cuts := make([]topology.Window, len(m.Cuts))
	for i, cut := range m.Cuts {
		cuts[i] = topology.Window(cut)
	}
	sums, read, err := e.sumSteps(ctx, s, m, cuts)
	for _, sum := range sums {
		at := &sheet{window: sum.Window, encoded: sum.Encoded}
		s.weight += at.weight()
		if err == nil {
			err = visit(at)
		}
		s.weight -= at.weight()
	}
	return read, err
}
