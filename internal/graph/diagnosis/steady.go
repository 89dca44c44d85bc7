package diagnosis

import "math"

// steady reports whether the bins of the examined points wander no more than chance makes them. It is two passes, and
// spares most rows of a healthy fleet the search for episodes.
//
// It keeps two cumulative sums, in standard deviations. One forgets half a deviation with each call, and so sees a few
// calls that are much worse. The other forgets nothing, and sees a slight or long shift.
func (s *series) steady(cells []cell) bool {
	const sharpLimit, slightLimit = 4, 1.5
	var calls, sum, squares float64
	for _, c := range cells {
		calls += c.n
		sum += c.n * float64(c.bin)
		squares += c.n * float64(c.bin) * float64(c.bin)
	}
	// Few calls cost little, and a fault among them widens the deviation too much.
	const fewest = 60
	if calls < fewest {
		return false
	}
	mean := sum / calls
	deviation := math.Sqrt(max(squares/calls-mean*mean, 0))
	slightBound := slightLimit * deviation * math.Sqrt(calls)
	var sharp, slight float64
	for i, c := range cells {
		above := c.n * (float64(c.bin) - mean)
		sharp += above - c.n*deviation/2
		slight += above
		if i+1 < len(cells) && cells[i+1].point == c.point {
			continue
		}
		if int(c.point) >= s.examined && (sharp > sharpLimit*deviation || slight > slightBound) {
			return false
		}
		sharp = atLeastZero(sharp)
		slight = atLeastZero(slight)
	}
	return true
}

// atLeastZero has no branch, which noise would make unpredictable.
func atLeastZero(x float64) float64 { return (x + math.Abs(x)) / 2 }
