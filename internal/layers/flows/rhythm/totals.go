package rhythm

import "gonum.org/v1/gonum/floats"

// Mismatch is the fraction of the whole volume out that is not in proportion to the whole volume in, by squares.
func Mismatch(windows []Volumes) float64 {
	left := imbalance(windows)
	return max(floats.Dot(left, left), exact)
}

// imbalance is what is left of the totals out, scaled to unit length, beside the totals in.
func imbalance(windows []Volumes) []float64 {
	in := seriesOf(windows, func(v Volumes) float64 { return sum(v.In) })
	out := seriesOf(windows, func(v Volumes) float64 { return sum(v.Out) })
	normalise(in)
	if normalise(out) == 0 {
		return []float64{1}
	}
	floats.AddScaled(out, -floats.Dot(in, out), in)
	return out
}
