// Package rhythm tells which callers of a shared intermediary call which of its backends, from their volumes over time.
// It has no I/O, clock or goroutine, and the same series always give the same fit.
package rhythm

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/svcmap/svcmap/messages"
)

const (
	// MinWindows is the fewest windows with traffic that are fitted.
	MinWindows = 18
	// maxCallers bounds the work for one backend. Smaller callers are fitted as one, and keep their candidates.
	maxCallers = 128
	pooled     = -1
)

// Volumes is what each caller sent in, and what went out to each backend, in one window.
type Volumes struct {
	Window  uint32
	In, Out []float64
}

// Fit explains each backend's volumes by those of the callers that can reach it, which are listed for each backend.
// The windows must be in order. The result has no names, and no callers or backends if the windows are too few.
func Fit(windows []Volumes, reach [][]int) *messages.Fit {
	fit := &messages.Fit{Windows: uint32(len(windows))}
	if len(windows) < MinWindows {
		return fit
	}
	callers := make([][]float64, len(windows[0].In))
	for i := range callers {
		callers[i] = seriesOf(windows, func(v Volumes) float64 { return v.In[i] })
		fit.Callers = append(fit.Callers, &messages.FitCaller{})
	}
	regressions := make([]*regression, len(reach))
	straddled := correlation(imbalance(windows)) < -notable
	for j, reaching := range reach {
		if series := seriesOf(windows, func(v Volumes) float64 { return v.Out[j] }); sum(series) > 0 {
			regressions[j] = regress(series, piecesOf(callers, reaching), straddled)
		}
	}
	var claims []claim
	changes := changesIn(regressions)
	for j, r := range regressions {
		backend := &messages.FitBackend{}
		fit.Backends = append(fit.Backends, backend)
		if r != nil {
			regressions[j] = r.knowing(changes)
			claims = append(claims, regressions[j].describe(backend, windows)...)
			measureNoise(backend, r.series, windows)
		}
	}
	judge(fit, callers, claims)
	keepTraded(fit, regressions)
	return fit
}

func seriesOf(windows []Volumes, value func(Volumes) float64) []float64 {
	series := make([]float64, len(windows))
	for i, v := range windows {
		series[i] = value(v)
	}
	return series
}

// sum adds in order. The result of floats.Sum depends on where the slice lies in memory.
func sum(series []float64) (total float64) {
	for _, v := range series {
		total += v
	}
	return total
}

func piecesOf(callers [][]float64, reaching []int) []piece {
	var pieces []piece
	totals := make([]float64, len(callers))
	for _, i := range reaching {
		if totals[i] = sum(callers[i]); totals[i] > 0 {
			pieces = append(pieces, piece{caller: i, to: len(callers[i]), series: callers[i]})
		}
	}
	if len(pieces) <= maxCallers {
		return pieces
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(totals[b.caller], totals[a.caller]) })
	rest := piece{caller: pooled, to: pieces[0].to, series: make([]float64, pieces[0].to)}
	for _, p := range pieces[maxCallers:] {
		floats.Add(rest.series, p.series)
	}
	return append(pieces[:maxCallers], rest)
}

// describe gives the backend its terms, and returns them for judging.
func (r *regression) describe(backend *messages.FitBackend, windows []Volumes) (claims []claim) {
	steady, _ := r.term(0)
	backend.Steady = float32(steady)
	backend.Mean = float32(sum(r.series) / float64(len(windows)))
	for k, p := range r.pieces {
		if p.caller == pooled {
			continue
		}
		coefficient, standardError := r.term(k + 1)
		term := &messages.FitTerm{Caller: uint32(p.caller), Coefficient: float32(coefficient), Error: float32(standardError), Chosen: r.chosen[k+1]}
		if p.from > 0 {
			term.From = windows[p.from].Window
		}
		if p.to < len(windows) {
			term.To = windows[p.to].Window
		}
		backend.Terms = append(backend.Terms, term)
		claims = append(claims, claim{
			FitTerm: term, piece: p, freedom: r.freedom(), explained: r.size > 1, behind: sum(r.series[p.from:p.to]),
		})
	}
	return claims
}

// spread is in proportion to the noise in a window, given the mean volume near it and that of all windows.
func spread(near, mean float64) float64 { return math.Sqrt(near + mean/4) }

func spreads(series []float64) []float64 {
	mean := sum(series) / float64(len(series))
	all := make([]float64, len(series))
	for i := range all {
		near := series[max(i-1, 0):min(i+2, len(series))]
		all[i] = spread(sum(near)/float64(len(near)), mean)
	}
	return all
}

// measureNoise takes a quantile of the residuals, so that the few windows that stand out do not hide themselves.
func measureNoise(backend *messages.FitBackend, series []float64, windows []Volumes) {
	const quantile, deviations = 0.8, 1.28
	var left, whole float64
	scaled := spreads(series)
	for i, v := range windows {
		residual := series[i] - predict(backend, v)
		deviation := series[i] - float64(backend.Mean)
		left += residual * residual
		whole += deviation * deviation
		scaled[i] = math.Abs(residual) / scaled[i]
	}
	slices.Sort(scaled)
	backend.Noise = float32(scaled[int(quantile*float64(len(scaled)))] / deviations)
	if left < whole {
		backend.Explained = float32(1 - left/whole)
	}
}

// Applies reports whether the term holds in a window.
func Applies(term *messages.FitTerm, window uint32) bool {
	return term.From <= window && (term.To == 0 || window < term.To)
}

func predict(backend *messages.FitBackend, v Volumes) float64 {
	volume := float64(backend.Steady)
	for _, term := range backend.Terms {
		if term.Chosen && Applies(term, v.Window) {
			volume += float64(term.Coefficient) * v.In[term.Caller]
		}
	}
	return max(volume, 0)
}
