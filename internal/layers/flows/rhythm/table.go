package rhythm

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// collinear is the squared length under which nothing is left of a unit column beside the chosen ones.
	collinear = 1e-8
	// exact is the squared residual of a unit series that rounding alone could leave.
	exact = 1e-10
)

// table is a least-squares problem in swept form: choosing a column, or giving it up, is one pass over the columns'
// products, after which each coefficient and its variance can be read off. Column 0 is the constant, which is always
// chosen, and the last is the series to explain.
type table struct {
	cells  [][]float64
	chosen []bool
	// rows counts the observations, and size the chosen columns.
	rows, size int
	target     int
}

// products multiplies each column with each.
func products(columns [][]float64) [][]float64 {
	cells := make([][]float64, len(columns))
	for i := range cells {
		cells[i] = make([]float64, len(columns))
		for k := range i + 1 {
			cells[i][k] = floats.Dot(columns[i], columns[k])
			cells[k][i] = cells[i][k]
		}
	}
	return cells
}

// newTable starts from the products, so that it has none of the rounding that earlier sweeps gathered.
func newTable(products [][]float64, rows int, chosen []bool) *table {
	t := &table{chosen: make([]bool, len(products)-1), rows: rows, target: len(products) - 1}
	for _, row := range products {
		t.cells = append(t.cells, append([]float64(nil), row...))
	}
	t.sweep(0)
	for k, wanted := range chosen {
		if wanted && t.free(k) {
			t.sweep(k)
		}
	}
	return t
}

// sweep chooses a column, or gives it up.
func (t *table) sweep(k int) {
	pivot := t.cells[k][k]
	row := t.cells[k]
	sign := 1
	if t.chosen[k] {
		sign = -1
	}
	for i, other := range t.cells {
		if i != k {
			factor := other[k] / pivot
			floats.AddScaled(other, -factor, row)
			other[k] = float64(sign) * factor
		}
	}
	floats.Scale(float64(sign)/pivot, row)
	row[k] = -1 / pivot
	t.chosen[k] = !t.chosen[k]
	t.size += sign
}

// free reports whether the column could be chosen next.
func (t *table) free(k int) bool { return !t.chosen[k] && t.cells[k][k] > collinear }

// residual is the sum of the squared residuals.
func (t *table) residual() float64 { return max(t.cells[t.target][t.target], exact) }

func (t *table) freedom() float64 { return float64(t.rows - t.size) }

// gain is how much smaller the residual is with the column than without. It is negative if the coefficient is.
func (t *table) gain(k int) float64 {
	product := t.cells[k][t.target]
	return product * math.Abs(product/t.cells[k][k])
}

// estimate returns the column's coefficient, as it is or would be on being chosen, and its variance over the noise's.
func (t *table) estimate(k int) (coefficient, variance float64) {
	switch {
	case t.chosen[k]:
		return t.cells[k][t.target], -t.cells[k][k]
	case t.free(k):
		return t.cells[k][t.target] / t.cells[k][k], 1 / t.cells[k][k]
	}
	return 0, math.Inf(1)
}

// beside is the estimate of a chosen column if a rival were chosen too.
func (t *table) beside(k, rival int) (coefficient, variance float64) {
	coefficient, variance = t.estimate(k)
	overlap := t.cells[k][rival]
	if !t.free(rival) {
		if overlap*overlap > collinear*variance {
			variance = math.Inf(1)
		}
		return coefficient, variance
	}
	theirs, theirVariance := t.estimate(rival)
	return coefficient - overlap*theirs, variance + overlap*overlap*theirVariance
}

// strongest returns the free column with the most to gain, or 0 if none has a positive coefficient.
func (t *table) strongest() (best int) {
	most := 0.0
	for k := range t.chosen {
		if t.free(k) && t.gain(k) > most {
			best = k
			most = t.gain(k)
		}
	}
	return best
}

// weakest returns the chosen column with the least to lose, or 0 if there is only the constant.
func (t *table) weakest() (worst int) {
	for k := 1; k < len(t.chosen); k++ {
		if t.chosen[k] && (worst == 0 || t.gain(k) < t.gain(worst)) {
			worst = k
		}
	}
	return worst
}
