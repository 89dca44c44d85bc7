package calls

import (
	"math"

	"github.com/svcmap/svcmap/internal/base/saturate"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// activity is how many calls one observer saw, and from when to when.
type activity struct {
	calls uint64
	span  topology.Span
}

func (s *Stats) activity() activity {
	return activity{calls: saturate.Add(s.Requests, s.Connections), span: s.Active}
}

func (a *activity) add(other activity) {
	a.calls = saturate.Add(a.calls, other.calls)
	a.span = a.span.Union(other.span)
}

// missedBy estimates how many of the calls came before another observer's first or after its last, at an even rate.
func (a activity) missedBy(other activity) uint64 {
	if a.span.Empty() || other.span.Empty() {
		return 0
	}
	// Two observers may put one call in neighbouring windows.
	if a.span.From+1 >= other.span.From && a.span.To <= other.span.To+1 {
		return 0
	}
	all := float64(a.span.To - a.span.From)
	shared := max(float64(min(a.span.To, other.span.To))-float64(max(a.span.From, other.span.From)), 0)
	return saturate.Round(math.Ceil(float64(a.calls) * (all - shared) / all))
}
