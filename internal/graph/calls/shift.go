package calls

import (
	"math"
	"time"
)

// fewestBeyond is how many calls must lie beyond a quantile before it says anything.
const fewestBeyond = 10

// SurelyExceeds reports whether a quantile is higher here than in another histogram by more than luck. Where calls are
// either quick or slow, a quantile between the two kinds jumps far by chance alone.
func (l *Latency) SurelyExceeds(other *Latency, q float64) bool {
	low, _, known := l.bounds(q)
	_, high, otherKnown := other.bounds(q)
	return known && otherKnown && low > high
}

// bounds returns the durations that are two standard errors of rank from a quantile.
func (l *Latency) bounds(q float64) (low, high time.Duration, known bool) {
	var n float64
	for _, count := range l.bins {
		n += float64(count)
	}
	if math.Round(n*min(q, 1-q)) < fewestBeyond {
		return 0, 0, false
	}
	margin := 2 * math.Sqrt(q*(1-q)/n)
	return l.Quantile(q - margin), l.Quantile(q + margin), true
}
