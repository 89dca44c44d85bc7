package names

import (
	"maps"
	"math"
	"slices"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/calls"
)

const (
	// fewestUnanswered is how many calls on a route must have succeeded with no answer before it is judged.
	fewestUnanswered = 5
	// mostChance is how likely it may be that lost spans alone left a route with no answer.
	mostChance = 0.001
)

// use is a caller's id, and the stored name or the id that it called.
type use struct{ caller, callee string }

// successes sums, from a table of stored calls to Suspects, those that are enough to judge by.
func (n *Names) successes(toSuspects calls.Table) map[use]uint64 {
	sums := map[use]uint64{}
	for key, stats := range toSuspects {
		if key.Side == calls.AtCallee {
			at := use{n.ID(key.Caller.Name()), key.Callee.Name()}
			sums[at] = saturate.Add(sums[at], stats.Succeeded())
		}
	}
	maps.DeleteFunc(sums, func(_ use, sum uint64) bool { return sum < fewestUnanswered })
	return sums
}

// WorthJudging lists the services whose calls Untraced needs.
func (n *Names) WorthJudging(toSuspects calls.Table) (ids []string) {
	for at := range n.successes(toSuspects) {
		ids = append(ids, n.ID(at.callee))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Untraced returns the Suspects whose successful calls are too many for their answers to have been lost. Each is
// compared with the same caller's other calls to the service, since a caller that passes on no trace id is never answered.
func (n *Names) Untraced(toSuspects, toServices calls.Table) (untraced []string) {
	answered := map[use]float64{}
	lost := map[use]float64{}
	for key, stats := range toServices {
		at := use{n.ID(key.Caller.Name()), n.ID(key.Callee.Name())}
		switch {
		case key.Side != calls.AtCallee || n.IsSuspect(key.Callee.Name()):
		case key.Inferred:
			lost[at] += float64(stats.Succeeded())
		default:
			answered[at] += float64(stats.Requests)
		}
	}
	for at, unanswered := range n.successes(toSuspects) {
		others := use{at.caller, n.ID(at.callee)}
		if chanceOfNoAnswer(float64(unanswered), answered[others], lost[others]) <= mostChance {
			untraced = append(untraced, at.callee)
		}
	}
	slices.Sort(untraced)
	return slices.Compact(untraced)
}

// chanceOfNoAnswer is the chance that a route's calls get none of the answers, if those fall on any calls alike.
func chanceOfNoAnswer(onRoute, answered, lost float64) float64 {
	all := onRoute + answered + lost
	return math.Exp(logFactorial(onRoute+lost) - logFactorial(lost) + logFactorial(answered+lost) - logFactorial(all))
}

func logFactorial(n float64) float64 {
	value, _ := math.Lgamma(n + 1)
	return value
}
