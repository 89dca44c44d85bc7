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
	Stored topology.Span
}

// Span is that of all the steps.
func (r *Reading) Span() topology.Span {
	return topology.Span{From: r.Cuts[0], To: r.Cuts[len(r.Cuts)-1]}
}

// Sum returns a sheet for each step that has traffic.
//
// The loose sheets of the span must have been read first, and fetch must read its blocks at one instant. Then a fold at
// any moment changes nothing: a sheet that is found both loose and in a block counts once.
func (r *Reading) Sum(loose []Sheet, fetch func([]Unit) (Blocks, error)) ([]Sheet, error) {
	var reopened Runs
	for {
		steps, needs := r.plan(loose, reopened)
		blocks, err := fetch(needs)
		if err != nil {
			return nil, err
		}
		known := reopened.Len()
		for sheets := range byPeriod(loose) {
			if unit := Windows.Unit(sheets[0].Window); blocks[unit] != nil {
				reopened = reopened.With(unit.Span())
			}
		}
		if reopened.Len() == known {
			return r.add(steps, blocks, loose)
		}
	}
}

func (r *Reading) plan(loose []Sheet, reopened Runs) (steps [][]Piece, needs []Unit) {
	var units topology.Interner[Unit]
	for i, from := range r.Cuts[:len(r.Cuts)-1] {
		pieces := Cover(topology.Span{From: from, To: r.Cuts[i+1]}, r.Stored, reopened)
		for _, piece := range pieces {
			units.ID(piece.Unit)
		}
		steps = append(steps, pieces)
	}
	for sheets := range byPeriod(loose) {
		if Months.Widen(r.Stored).Contains(sheets[0].Window) {
			units.ID(Windows.Unit(sheets[0].Window))
		}
	}
	return steps, units.Values
}

func (r *Reading) add(steps [][]Piece, blocks Blocks, loose []Sheet) (sums []Sheet, err error) {
	opened := map[Unit]block{}
	rest := loose
	for i, pieces := range steps {
		sum := newSum(r.Layer, r.Sides)
		for _, piece := range pieces {
			if opened[piece.Unit] == nil {
				if opened[piece.Unit], err = open(r.Layer, blocks[piece.Unit]); err != nil {
					return nil, err
				}
			}
			if err := opened[piece.Unit].addTo(sum, piece.gives(loose)); err != nil {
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
func (p Piece) gives(loose []Sheet) func(Place) bool {
	return func(place Place) bool {
		if !p.Part.Contains(place.Window) || p.onlyKept && place.Origin != kept {
			return false
		}
		if p.Level != Windows {
			return true
		}
		_, replaced := slices.BinarySearchFunc(loose, place, func(s Sheet, place Place) int { return s.Compare(place) })
		return !replaced
	}
}
