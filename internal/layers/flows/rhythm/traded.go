package rhythm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/svcmap/svcmap/messages"
)

const (
	// opposed is the standard errors by which two backends' residuals must run against each other.
	opposed = 3
	// minTraded is the share of a caller's volume for which its own term must leave room.
	minTraded = 0.04
)

// keepTraded looks for two backends of which one gains what the other loses. Some caller then divides its calls between
// them by chance, however small a share it sends. If none is known to, their callers stay candidates for both.
func keepTraded(fit *messages.Fit, regressions []*regression) {
	residuals := make([][]float64, len(regressions))
	for j, r := range regressions {
		if r != nil {
			residuals[j] = r.residuals()
			normalise(residuals[j])
		}
	}
	callers := make([][]uint32, len(regressions))
	for j, backend := range fit.Backends {
		for _, term := range backend.Terms {
			if term.Percent >= 50 {
				callers[j] = append(callers[j], term.Caller)
			}
		}
	}
	limit := -math.Tanh(opposed / math.Sqrt(float64(fit.Windows-3)))
	for a, first := range residuals {
		for b, second := range residuals {
			if first == nil || second == nil || floats.Dot(first, second) > limit ||
				slices.ContainsFunc(callers[a], func(i uint32) bool { return slices.Contains(callers[b], i) }) {
				continue
			}
			for _, term := range fit.Backends[b].Terms {
				if term.Coefficient+2*term.Error > minTraded*fit.Ratio && slices.Contains(callers[a], term.Caller) {
					term.Percent = max(term.Percent, rounded(0.5/float64(len(callers[a])+len(callers[b]))))
				}
			}
		}
	}
}
