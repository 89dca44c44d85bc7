package rhythm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/svcmap/svcmap/messages"
)

const (
	// minActive is the fewest windows with traffic in which a caller's rhythm can be recognised.
	minActive = 6
	// found is the standard errors above zero at which a coefficient counts towards placing its caller.
	found = 4
	// minPlaced is how much of a caller's volume must be found at backends before any other is ruled out.
	minPlaced = 0.25
	// minMissing is how much of it must be found nowhere for the backends that could hide it to stay candidates.
	minMissing = 0.15
	// A pair is ruled out if its odds are under doubt, and it carries at most maxHidden of the smaller end's volume.
	doubt     = 0.25
	maxHidden = 0.25
)

// claim is a term, and what is needed to judge it.
type claim struct {
	*messages.FitTerm
	piece
	freedom float64
	// explained is set where the backend follows some caller.
	explained bool
	// behind is the backend's volume in the term's windows.
	behind float64
}

// brief reports whether the term rests on so few windows that it may be a coincidence, however well it fits.
func (c claim) brief() bool {
	return floats.Count(func(v float64) bool { return v > 0 }, c.own()) < minActive
}

func (c claim) found() bool { return c.Chosen && c.Coefficient > found*c.Error && !c.brief() }

// judge places the callers, and gives each term its chance.
func judge(fit *messages.Fit, callers [][]float64, claims []claim) {
	// accounted holds, for each caller and window, the volume at backends that is known to be the caller's.
	accounted := make([][]float64, len(callers))
	backends := make([]float64, len(callers))
	for i := range accounted {
		accounted[i] = make([]float64, len(callers[i]))
	}
	for _, c := range claims {
		if c.found() {
			floats.AddScaled(accounted[c.caller][c.from:c.to], float64(c.Coefficient), c.own())
		}
		if c.from == 0 {
			backends[c.caller]++
		}
	}
	ratio := usualRatio(callers, accounted)
	if ratio == 0 {
		return
	}
	fit.Ratio = float32(ratio)
	for i, caller := range fit.Callers {
		caller.Placed = sum(accounted[i]) > minPlaced*ratio*sum(callers[i])
	}
	for _, c := range claims {
		// Before the data, a caller is expected to have half a backend more than its first.
		c.Percent = c.percent(ratio, sum(accounted[c.caller][c.from:c.to]), 0.5/max(backends[c.caller]-1, 1))
	}
}

// usualRatio is the median, over the callers that were found, of their volume at backends over their own.
func usualRatio(callers, accounted [][]float64) float64 {
	var ratios []float64
	for i := range callers {
		if total := sum(accounted[i]); total > 0 {
			ratios = append(ratios, total/sum(callers[i]))
		}
	}
	if len(ratios) == 0 {
		return 0
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

// percent is the chance that the pair is true, or zero if it is ruled out. The odds are those before the data.
func (c claim) percent(ratio, accounted, odds float64) uint32 {
	if c.behind == 0 {
		return 0
	}
	own := sum(c.own())
	// Sizes are fractions of the smaller end's volume.
	whole := min(ratio, c.behind/own)
	size := float64(c.Coefficient) / whole
	standardError := float64(c.Error) / whole
	if own == 0 || math.IsInf(standardError, 1) {
		return rounded(odds)
	}
	odds *= bayesFactor(size, standardError, c.freedom)
	if c.brief() {
		odds = min(odds, 0.3)
	} else if !c.found() {
		odds = min(odds, 0.5) // real noise has longer tails than the model's
	}
	most := max(size, 0) + 2*standardError
	missing := ratio - accounted/own
	if missing > minMissing*ratio && (most+standardError)*whole > missing/2 {
		return rounded(2 * odds) // some of the caller's volume is found nowhere, and could be here
	}
	if c.explained && odds < doubt && most < maxHidden {
		return 0
	}
	return rounded(odds)
}

// rounded turns odds into a percentage. It takes steps of five, since links that differ in it are separate rows.
func rounded(odds float64) uint32 { return uint32(min(max(5*math.Round(20-20/(1+odds)), 1), 99)) }

// bayesFactor is how much likelier an estimate is if the pair is true than if it is false.
func bayesFactor(size, standardError, freedom float64) (factor float64) {
	// A true pair is taken to carry between these fractions of its smaller end's volume, with these chances.
	bounds := [...]float64{0, 0.01, 0.03, 0.1, 0.3, 0.7, 1.5, 10}
	chances := [...]float64{0.04, 0.04, 0.08, 0.22, 0.3, 0.3, 0.02}
	// The noise is itself estimated, so the score is Student's. This is the normal score that is as unlikely.
	const certain = 12
	t := size / standardError
	score := math.Copysign(math.Sqrt(freedom*math.Log1p(t*t/freedom)), t)
	if score > certain {
		return math.Inf(1)
	} else if score = max(score, -certain); score != 0 {
		standardError = size / score
	}
	above := func(bound float64) float64 { return math.Erfc((bound/standardError-score)/math.Sqrt2) / 2 }
	for i, chance := range chances {
		factor += chance / (bounds[i+1] - bounds[i]) * (above(bounds[i]) - above(bounds[i+1]))
	}
	return factor * standardError * math.Sqrt(2*math.Pi) * math.Exp(score*score/2)
}
