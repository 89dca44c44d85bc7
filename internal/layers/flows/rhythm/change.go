package rhythm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// minPiece is the fewest rows on either side of a change of route.
const minPiece = 3

// split returns a fit in which one caller has another coefficient before some row than after, if that is much better.
func (r *regression) split() *regression {
	var best, row int
	var most float64
	left := r.residuals()
	for k := range r.pieces {
		if at, gain := r.bestCut(k+1, left); gain > most {
			best = k
			row = at
			most = gain
		}
	}
	// The best of all rows is a second choice, which has its price too.
	price := r.price() + 3*math.Log(float64(r.rows))
	if r.freedom()*math.Log(r.residual()/max(r.residual()-most, exact)) < price {
		return nil
	}
	next := &regression{series: r.series, pieces: cut(r.pieces, best, row), memory: r.memory, straddled: r.straddled}
	next.fit()
	if next.loss() >= r.loss() {
		return nil
	}
	return next
}

func cut(pieces []piece, k, row int) []piece {
	before := pieces[k]
	after := pieces[k]
	before.to = row
	after.from = row
	return slices.Replace(slices.Clone(pieces), k, k+1, before, after)
}

// changesIn lists the pieces that begin with a change of route.
func changesIn(regressions []*regression) (changes []piece) {
	for _, r := range regressions {
		for k := 0; r != nil && k < len(r.pieces); k++ {
			if p := r.pieces[k]; p.from > 0 && p.caller != pooled {
				changes = append(changes, p)
			}
		}
	}
	return changes[:min(len(changes), maxCallers/2)]
}

// knowing fits again with the changes that were found at other backends, since what leaves one arrives at another.
func (r *regression) knowing(changes []piece) *regression {
	pieces := r.pieces
	for _, change := range changes {
		k := slices.IndexFunc(pieces, func(p piece) bool {
			return p.caller == change.caller && p.from+minPiece <= change.from && change.from+minPiece <= p.to
		})
		if k >= 0 {
			pieces = cut(pieces, k, change.from)
		}
	}
	if len(pieces) == len(r.pieces) {
		return r
	}
	return regress(r.series, pieces, r.straddled)
}

// bestCut finds the row at which a column's part before, or its part after, would explain the most of the residuals.
func (r *regression) bestCut(k int, left []float64) (row int, most float64) {
	var chosen []int
	for i, in := range r.chosen {
		if in {
			chosen = append(chosen, i)
		}
	}
	p := r.pieces[k-1]
	column := r.columns[k]
	for _, walk := range []struct{ first, step, cut int }{{p.from, 1, 1}, {p.to - 1, -1, 0}} {
		overlaps := make([]float64, len(chosen))
		for n := range p.to - p.from - minPiece {
			i := walk.first + n*walk.step
			for c, other := range chosen {
				overlaps[c] += column[i] * r.columns[other][i]
			}
			from := min(i, walk.first)
			to := max(i, walk.first) + 1
			product := floats.Dot(column[from:to], left[from:to])
			if n+1 < minPiece || product <= 0 {
				continue
			}
			length := floats.Dot(column[from:to], column[from:to]) - r.within(chosen, overlaps)
			if gain := product * product / length; length > collinear && gain > most {
				row = i + walk.cut
				most = gain
			}
		}
	}
	return row, most
}

// within is the squared length of the part of a column that the chosen ones span, given its products with them.
func (t *table) within(chosen []int, overlaps []float64) (length float64) {
	for a, i := range chosen {
		for b, k := range chosen {
			length -= overlaps[a] * overlaps[b] * t.cells[i][k]
		}
	}
	return length
}
