package rhythm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// maxChanges bounds the changes of route that are looked for at one backend.
	maxChanges = 6
	// distinct is the standard errors by which a coefficient must stay above zero beside any rival.
	distinct = 3
	// notable is the correlation between one residual and the next that is worth another fit.
	notable    = 0.2
	longMemory = 0.95
)

// piece is a caller's series in a half-open range of rows, and zero elsewhere.
type piece struct {
	caller, from, to int
	series           []float64
}

func (p piece) own() []float64 { return p.series[p.from:p.to] }

// regression explains one backend's series.
type regression struct {
	series []float64
	pieces []piece
	// memory is how much of each row is carried into the next, or if negative taken from it.
	memory float64
	// straddled is set where the totals show that calls leave in a later window than they came.
	straddled bool
	// columns holds the constant, the pieces and the series, each whitened and then divided by its length.
	columns [][]float64
	lengths []float64
	*table
}

// regress fits the series, again wherever a route is found to have changed, and again if the residuals show that the
// noise of one window runs into the next.
func regress(series []float64, pieces []piece, straddled bool) *regression {
	r := &regression{series: series, pieces: pieces, straddled: straddled}
	r.fit()
	if straddled {
		r = r.orWith(longMemory)
	}
	for range maxChanges {
		next := r.split()
		if next == nil {
			break
		}
		r = next
	}
	switch correlation := correlation(r.residuals()); {
	case r.memory != 0:
	case correlation > notable: // something slow that no caller explains
		return r.orWith(-correlation)
	case correlation < -notable: // calls that straddle windows, which cancel in a running sum
		return r.orWith(0.6).orWith(longMemory)
	}
	return r
}

// orWith returns the better of this fit and one with another memory.
func (r *regression) orWith(memory float64) *regression {
	other := &regression{series: r.series, pieces: r.pieces, memory: memory, straddled: r.straddled}
	other.fit()
	if other.loss() < r.loss() {
		return other
	}
	return r
}

func (r *regression) loss() float64 { return r.cost() + 2*math.Log(r.lengths[r.target]) }

func (r *regression) fit() {
	r.columns = [][]float64{slices.Repeat([]float64{1}, len(r.series))}
	for _, p := range r.pieces {
		column := make([]float64, len(r.series))
		copy(column[p.from:], p.own())
		r.columns = append(r.columns, column)
	}
	r.columns = append(r.columns, slices.Clone(r.series))
	spreads := spreads(r.series)
	for _, column := range r.columns {
		r.whiten(column)
		floats.Div(column, spreads)
		r.lengths = append(r.lengths, normalise(column))
	}
	r.table = choose(r.columns)
}

// normalise scales a column to unit length, and returns the length that it had.
func normalise(column []float64) float64 {
	length := math.Sqrt(floats.Dot(column, column))
	if length > 0 {
		floats.Scale(1/length, column)
	}
	return length
}

func (r *regression) whiten(column []float64) {
	if r.memory >= 0 {
		for i := 1; i < len(column); i++ {
			column[i] += r.memory * column[i-1]
		}
		return
	}
	for i := len(column) - 1; i > 0; i-- {
		column[i] += r.memory * column[i-1]
	}
	column[0] *= math.Sqrt(1 - r.memory*r.memory)
}

func (r *regression) residuals() []float64 {
	left := slices.Clone(r.columns[r.target])
	for k, chosen := range r.chosen {
		if chosen {
			floats.AddScaled(left, -r.cells[k][r.target], r.columns[k])
		}
	}
	return left
}

// correlation is that of each residual with the next.
func correlation(left []float64) float64 {
	return floats.Dot(left[1:], left[:len(left)-1]) / max(floats.Dot(left, left), exact)
}

// term returns a column's coefficient and standard error, in the series' own units. Where another caller could stand
// in for a chosen one, the error is what it would be with both in the model.
func (r *regression) term(k int) (coefficient, standardError float64) {
	coefficient, variance := r.estimate(k)
	if math.IsInf(variance, 1) {
		return 0, variance
	}
	noise := r.residual() / r.freedom()
	alone := variance
	for rival := 1; r.chosen[k] && rival < len(r.chosen); rival++ {
		if r.chosen[rival] {
			continue
		}
		if c, v := r.beside(k, rival); v > max(2*alone, variance) && c < distinct*math.Sqrt(v*noise) {
			variance = v
		}
	}
	unit := r.lengths[r.target] / r.lengths[k]
	return coefficient * unit, math.Sqrt(variance*noise) * unit
}
