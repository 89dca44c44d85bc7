package simulator

import (
	"slices"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
)

const (
	// requestsPerConnection turns the rate of a route's connections into that of its requests, where no story gives that.
	requestsPerConnection = 8
	// trialRuns is how often a story is run to learn how its calls fare.
	trialRuns = 400
)

// bucketBounds are those of the mesh's histograms, in milliseconds. One more bucket holds the rest.
var bucketBounds = [...]float64{5, 10, 25, 50, 100, 250, 500, 1000}

// The outcomes of a request.
const (
	success = iota
	failure
	outcomes
)

// byOutcome holds a number for each outcome and bucket.
type byOutcome[N uint64 | float64] [outcomes][len(bucketBounds) + 1]N

// meshRates holds the requests in a second at the day's peak, for each meshed route in turn.
type meshRates []byOutcome[float64]

// meshed lists the routes between the shop's own services, which Istio's proxies report on.
func (s *Shop) meshed() (routes []*route) {
	for _, r := range s.routes {
		if r.path[0].kind == kindService && r.callee().kind == kindService {
			routes = append(routes, r)
		}
	}
	return routes
}

// meshStories returns the traced stories, and one for each meshed route that they do not take.
func (s *Shop) meshStories() []story {
	traced := shopStories()
	find := func(fits func(caller string, at *step) bool) (found *step) {
		for i := 0; i < len(traced) && found == nil; i++ {
			found = traced[i].find("", fits)
		}
		return found
	}
	all := slices.Clone(traced)
	for _, r := range s.meshed() {
		if find(func(caller string, at *step) bool { return r.joins(caller, at.node) }) != nil {
			continue
		}
		callee := step{node: r.callee().name}
		if known := find(func(_ string, at *step) bool { return at.node == callee.node }); known != nil {
			callee = *known
		}
		all = append(all, story{step{node: r.path[0].name, calls: []step{callee}}, 60 * r.weight * requestsPerConnection})
	}
	return all
}

// measureRates runs every story in every condition, with the same draws, so that only what a fault touches differs.
func (s *Shop) measureRates() []meshRates {
	routes := s.meshed()
	stories := s.meshStories()
	all := make([]meshRates, s.conditions())
	for c := range all {
		all[c] = make(meshRates, len(routes))
		for i, story := range stories {
			count := func(op *operation) {
				taken := slices.IndexFunc(routes, func(r *route) bool { return r.joins(op.caller, op.service) })
				if taken >= 0 {
					all[c][taken][op.outcome()][op.bucket()] += story.perMinute / 60 / trialRuns
				}
			}
			for run := range uint64(trialRuns) {
				r := &request{shop: s, condition: condition(c), id: derive(derive(2, uint64(i)), run), ended: count}
				r.serve("", &story.step, 0, trace.Span_SPAN_KIND_SERVER)
			}
		}
	}
	return all
}

func (op *operation) outcome() int {
	if op.failed {
		return failure
	}
	return success
}

func (op *operation) bucket() int {
	bucket, _ := slices.BinarySearch(bucketBounds[:], float64(op.end.Sub(op.start))/float64(time.Millisecond))
	return bucket
}
