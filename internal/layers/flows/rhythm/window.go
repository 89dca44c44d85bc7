package rhythm

import (
	"math"
	"slices"

	"github.com/svcmap/svcmap/messages"
)

const (
	// standsOut is the deviations by which a backend must exceed the fit in a window for that to need a cause.
	standsOut = 5
	// leastSurplus is the fraction of the backend's volume that it must exceed it by too.
	leastSurplus = 0.02
	// leastWeight keeps a candidate whose estimate is nothing.
	leastWeight = 0.001
)

// Pair is what the fit says of a caller and a backend in one window. It is ruled out if Percent is zero.
type Pair struct {
	// Weight is in proportion to the pair's share of the caller's volume.
	Weight  float64
	Percent uint8
}

// Pairs applies the fit to the middle one of three windows in a row. The result holds, for each placed caller, its pairs
// by backend. A pair that the fit ruled out comes back where the window shows traffic that only such a pair explains:
// a rare call, or a route that is newer than the fit.
func Pairs(fit *messages.Fit, near [3]Volumes) []map[int]Pair {
	w := window{fit: fit, now: near[1], pairs: make([]map[int]Pair, len(fit.Callers))}
	for j, backend := range fit.Backends {
		w.balances = append(w.balances, balanceOf(backend, j, near))
		for _, term := range backend.Terms {
			if fit.Callers[term.Caller].Placed && Applies(term, w.now.Window) {
				w.add(j, term)
			}
		}
	}
	losses := make([]loss, len(w.pairs))
	for i := range losses {
		losses[i] = w.lossOf(i)
	}
	for j, b := range w.balances {
		if b.surplus > max(standsOut*b.noise, leastSurplus*w.now.Out[j]) {
			w.reopen(j, losses)
		}
	}
	return w.pairs
}

type window struct {
	fit      *messages.Fit
	now      Volumes
	pairs    []map[int]Pair
	balances []balance
}

func (w *window) add(backend int, term *messages.FitTerm) {
	if w.pairs[term.Caller] == nil {
		w.pairs[term.Caller] = map[int]Pair{}
	}
	// Rounded, so that a later fit leaves most windows' edges as they are.
	weight := math.Round(float64(term.Coefficient/w.fit.Ratio)*float64(term.Percent)) / 100
	w.pairs[term.Caller][backend] = Pair{Weight: max(weight, leastWeight), Percent: uint8(term.Percent)}
}

// balance compares a backend's volume in a window with the fit's.
type balance struct {
	residual, noise float64
	// surplus is the part of the residual that is not missing from the windows beside it.
	surplus float64
}

func balanceOf(backend *messages.FitBackend, j int, near [3]Volumes) balance {
	var residuals [3]float64
	var volume float64
	for n, v := range near {
		if sum(v.In)+sum(v.Out) > 0 {
			residuals[n] = v.Out[j] - predict(backend, v)
			volume = max(volume, v.Out[j])
		}
	}
	return balance{
		residual: residuals[1], surplus: residuals[1] + min(residuals[0], 0) + min(residuals[2], 0),
		noise: float64(backend.Noise) * spread(volume, float64(backend.Mean)),
	}
}

// loss is how much is missing at a caller's backends, and how much may be, given their noise.
type loss struct{ seen, possible float64 }

func (w *window) lossOf(caller int) (l loss) {
	for j, b := range w.balances {
		if w.pairs[caller][j].Percent > 0 {
			l.seen += max(-b.residual, 0)
			l.possible += max(2*b.noise-b.residual, 0)
		}
	}
	return loss{l.seen, min(l.possible, w.now.In[caller]*float64(w.fit.Ratio))}
}

// reopen makes candidates of the callers that could have sent a backend's surplus.
func (w *window) reopen(backend int, losses []loss) {
	var suspects []int
	var volume float64
	surplus := w.balances[backend].surplus
	for i, l := range losses {
		switch pair, judged := w.pairs[i][backend]; {
		case !judged || l.possible < surplus/2:
		case pair.Percent == 0:
			suspects = append(suspects, i)
			volume += w.now.In[i] * float64(w.fit.Ratio)
		case pair.Percent > 50 && l.seen >= surplus/2: // a known caller only divided its calls otherwise
			return
		}
	}
	// Without a visible loss, the surplus is as likely to be from a caller that nobody logs.
	rivals := 4 * len(suspects)
	if slices.ContainsFunc(suspects, func(i int) bool { return losses[i].seen >= surplus/2 }) {
		rivals = len(suspects)
	}
	for _, i := range suspects {
		w.pairs[i][backend] = Pair{Weight: surplus / max(volume-surplus, surplus/100), Percent: uint8(max(35/rivals, 1))}
	}
}
