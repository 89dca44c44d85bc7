package rollup

import (
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Reading sums a node's traffic over consecutive steps of time.
type Reading struct {
	Layer calls.Layer
	Sides Sides
	// Cuts holds where each step starts, and where the last one ends.
	Cuts []topology.Window
	// Stored is as in Cover.
	Stored topology.Range
}

// Range is that of all the steps.
func (r *Reading) Range() topology.Range {
	return topology.Range{From: r.Cuts[0], To: r.Cuts[len(r.Cuts)-1]}
}

// Sum returns a sheet for each step that has traffic.
//
// The uncompacted sheets of the span must have been read first, and fetch must read its blocks at one instant. Then a fold at
// any moment changes nothing: a sheet that is found both uncompacted and in a block counts once.
func (r *Reading) Sum(uncompacted []Sheet, fetch func([]Unit) (Blocks, error)) ([]Sheet, error) {
	var reopened Runs
	for {
		steps, needs := r.plan(uncompacted, reopened)
		blocks, err := fetch(needs)
		if err != nil {
			return nil, err
		}
		known := reopened.Len()
		for sheets := range byPeriod(uncompacted) {
			if unit := Windows.Unit(sheets[0].Window); blocks[unit] != nil {
				reopened = reopened.With(unit.Range())
			}
		}
		if reopened.Len() == known {
			return r.add(steps, blocks, uncompacted)
		}
	}
}

func (r *Reading) plan(uncompacted []Sheet, reopened Runs) (steps [][]Piece, needs []Unit) {
	var units topology.Interner[Unit]
	for i, from := range r.Cuts[:len(r.Cuts)-1] {
		pieces := Cover(topology.Range{From: from, To: r.Cuts[i+1]}, r.Stored, reopened)
		for _, piece := range pieces {
			units.ID(piece.Unit)
		}
		steps = append(steps, pieces)
	}
	for sheets := range byPeriod(uncompacted) {
		if Months.Widen(r.Stored).Contains(sheets[0].Window) {
			units.ID(Windows.Unit(sheets[0].Window))
		}
	}
	return steps, units.Values
}

func (r *Reading) add(steps [][]Piece, blocks Blocks, uncompacted []Sheet) (sums []Sheet, err error) {
	opened := map[Unit]block{}
	rest := uncompacted
	for i, pieces := range steps {
		sum := newSum(r.Layer, r.Sides)
		for _, piece := range pieces {
			if opened[piece.Unit] == nil {
				if opened[piece.Unit], err = open(r.Layer, blocks[piece.Unit]); err != nil {
					return nil, err
				}
			}
			if err := opened[piece.Unit].addTo(sum, piece.gives(uncompacted)); err != nil {
				return nil, err
			}
		}
		for ; len(rest) > 0 && rest[0].Window < r.Cuts[i+1]; rest = rest[1:] {
			if err := sum.add(rest[0].Encoded); err != nil {
				return nil, err
			}
		}
		encoded, err := sum.sheet()
		if err != nil {
			return nil, err
		}
		if len(encoded) > 0 {
			sums = append(sums, Sheet{Place{Window: r.Cuts[i]}, encoded})
		}
	}
	return sums, nil
}

// gives returns a test for the block's sheets that count.
func (p Piece) gives(uncompacted []Sheet) func(Place) bool {
	return func(place Place) bool {
		if !p.Part.Contains(place.Window) || p.onlyKept && place.Origin != kept {
			return false
		}
		if p.Level != Windows {
			return true
		}
		_, replaced := slices.BinarySearchFunc(uncompacted, place, func(s Sheet, place Place) int { return s.Compare(place) })
		return !replaced
	}
}
