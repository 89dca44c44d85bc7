package rhythm

import (
	"math"
	"slices"
)

// choose solves the non-negative least squares, and keeps of the solution the columns that earn their place.
func choose(columns [][]float64) *table {
	cells := products(columns)
	rows := len(columns[0])
	t := newTable(cells, rows, nil)
	t.solve()
	t = newTable(cells, rows, newTable(cells, rows, t.chosen).prune())
	for range rows {
		if k := t.weakest(); k != 0 && !t.earns(t.gain(k), t.residual()) {
			t.sweep(k)
		} else if k := t.strongest(); k != 0 && t.size < rows/2 && t.earns(t.gain(k), t.residual()-t.gain(k)) {
			t.sweep(k)
		} else {
			break
		}
	}
	return t
}

// solve is Lawson and Hanson's active-set method, which gonum does not have.
func (t *table) solve() {
	feasible := make([]float64, len(t.chosen))
	for range 3 * t.rows {
		k := t.strongest()
		if k == 0 || t.gain(k) < exact || t.freedom() <= 2 {
			return
		}
		for k != 0 {
			t.sweep(k)
			k = t.advance(feasible)
		}
	}
}

// advance moves the coefficients towards the unconstrained solution, and returns the first to reach zero, if any does.
func (t *table) advance(feasible []float64) (blocked int) {
	step := 1.0
	for k := 1; k < len(feasible); k++ {
		if goal := t.cells[k][t.target]; t.chosen[k] && goal < 0 && feasible[k]/(feasible[k]-goal) < step {
			blocked = k
			step = feasible[k] / (feasible[k] - goal)
		}
	}
	for k := 1; k < len(feasible); k++ {
		if t.chosen[k] {
			feasible[k] = max(feasible[k]+step*(t.cells[k][t.target]-feasible[k]), 0)
		}
	}
	return blocked
}

// prune gives up the weakest columns one by one, and returns the best choice on the way. With more callers than
// windows the solution fits the noise too, so that no single column can be judged within it.
func (t *table) prune() (best []bool) {
	least := math.Inf(1)
	for {
		if cost := t.cost(); t.size <= t.rows/2 && cost <= least {
			best = slices.Clone(t.chosen)
			least = cost
		}
		k := t.weakest()
		if k == 0 {
			return best
		}
		t.sweep(k)
	}
}

// price is what a column must gain, in units of the noise: more than the best of the wrong ones would by chance.
func (t *table) price() float64 {
	return 2*math.Log(float64(len(t.chosen))) + math.Log(float64(t.rows))
}

// cost is an information criterion, by which each further column costs more as the observations run out.
func (t *table) cost() float64 {
	return math.Log(t.residual()) - t.price()*math.Log(t.freedom()/float64(t.rows))
}

// earns reports whether a column is worth its price, given the residual that is left with it.
func (t *table) earns(gain, left float64) bool {
	return gain > 0 && t.freedom()*math.Log1p(gain/max(left, exact)) > t.price()
}
