package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// keptSums lets both sides of both ranges of a comparison stay cached.
const keptSums = 4

// rolledSum is one side of the node's traffic over a span that is mostly compacted. It holds until a sheet in that changes.
type rolledSum struct {
	rolledKey
	sheet sheet
	// read is the stored bytes that it was made from.
	read uint64
}

type rolledKey struct {
	span, stored topology.Range
	side         topology.Side
}

func (e *entity) rolled(ctx context.Context, s *sheets, m *messages.Selection) (*rolledSum, error) {
	key := rolledKey{topology.Range{From: topology.Window(m.From), To: topology.Window(m.RolledTo)}, storedOf(m), sideOf(m)}
	if i := slices.IndexFunc(s.rolled, func(sum *rolledSum) bool { return sum.rolledKey == key }); i >= 0 {
		return s.rolled[i], nil
	}
	sums, read, err := e.sumSteps(ctx, s, m, []topology.Window{key.span.From, key.span.To})
	if err != nil {
		return nil, err
	}
	sum := &rolledSum{key, sheet{window: key.span.From}, read}
	if len(sums) > 0 {
		sum.sheet.encoded = sums[0].Encoded
	}
	if len(s.rolled) == keptSums {
		oldest := s.rolled[0]
		s.forgetRolled(func(sum *rolledSum) bool { return sum == oldest })
	}
	s.rolled = append(s.rolled, sum)
	s.weight += sum.sheet.weight()
	return sum, nil
}

func (s *sheets) forgetRolled(stale func(*rolledSum) bool) {
	s.rolled = slices.DeleteFunc(s.rolled, func(sum *rolledSum) bool {
		forget := stale(sum)
		if forget {
			s.weight -= sum.sheet.weight()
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
