package watch

import (
	"fmt"
	"math"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	leastErrors = 5
	// leastTimed is the fewest requests that have a 99th percentile.
	leastTimed = 100
	// recovered is the share of a threshold below which its alert resolves, so that one near it does not flap.
	recovered = 0.8
)

// watchCalls applies the thresholds that owners have set. Without one, errors and slowness are left to the diagnosis.
func (e *evaluation) watchCalls() {
	for i := range e.Recent.Edges {
		edge := &e.Recent.Edges[i]
		_, seen := edge.Calls().Busiest()
		if seen == nil || seen.Requests == 0 {
			continue
		}
		if known := e.Edges.Rows[digest(edge.Source, edge.Target)]; known != nil {
			e.watchErrors(known, seen)
			e.watchLatency(known, seen)
		}
	}
}

func (e *evaluation) watchErrors(known *messages.WatchedEdge, seen *servicemap.Calls) {
	limit, chosen := threshold(e, known, errorRateProperty, parseRate)
	if !chosen {
		e.resolve(onEdge(ErrorRate, known), "The edge has no threshold any more.")
		return
	}
	switch rate := float64(seen.Errors) / float64(seen.Requests); {
	case seen.Errors >= leastErrors && lowerBound(rate, float64(seen.Requests)) > limit:
		e.raiseOn(known, ErrorRate, e.gravity(known), fmt.Sprintf("%.3g%% of the calls from %s to %s fail, and the threshold is %.3g%%.",
			100*rate, known.Source, known.Target, 100*limit))
	case rate > limit:
		e.confirm(onEdge(ErrorRate, known))
	case rate <= recovered*limit:
		e.resolve(onEdge(ErrorRate, known), "The calls succeed again.")
	}
}

// lowerBound is that of Wilson's interval at two standard deviations, which keeps the luck of a few calls from paging.
func lowerBound(rate, n float64) float64 {
	const z = 2
	return (min(rate, 1) + z*z/(2*n) - z*math.Sqrt(max(rate*(1-rate), 0)/n+z*z/(4*n*n))) / (1 + z*z/n)
}

func (e *evaluation) watchLatency(known *messages.WatchedEdge, seen *servicemap.Calls) {
	limit, chosen := threshold(e, known, latencyProperty, parseLatency)
	if !chosen || seen.Latency == nil || seen.Requests < leastTimed {
		return
	}
	if p99 := time.Duration(seen.Latency.P99 * float64(time.Millisecond)); p99 > limit {
		e.raiseOn(known, Latency, e.gravity(known), fmt.Sprintf("The 99th percentile of the calls from %s to %s is %s, and the threshold is %s.",
			known.Source, known.Target, p99.Round(100*time.Microsecond), limit))
	} else if float64(p99) <= recovered*float64(limit) {
		e.resolve(onEdge(Latency, known), "The calls are fast again.")
	}
}
